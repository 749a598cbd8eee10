//! Whether a link's sample profile is valid, and fits its inputs.
