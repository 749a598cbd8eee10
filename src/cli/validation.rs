//! Printing what is known of an archive's sample profile.
