//! Running an archive's link again, and judging the result.
