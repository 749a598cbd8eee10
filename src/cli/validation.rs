//! A link's sample profile, as `replay`, `verify` and `inspect` show it.

use super::output;
use crate::text::count;
use crate::validate::{Validation, percent};

/// Prints the figures as part of the result, and the warnings beside it.
pub fn print(validation: Option<&Validation>) {
    let Some(validation) = validation else { return };
    let path = &validation.path;
    if let (Some(overview), Some(matched)) = (&validation.overview, validation.matched) {
        output::say(format_args!("sample profile: {path}: {overview}"));
        output::say(format_args!(
            "  the link defines {} of its {}, with {} of the samples",
            matched.functions,
            count(overview.functions, "function"),
            percent(matched.samples, overview.samples),
        ));
    } else {
        output::say(format_args!("sample profile: {path}: cannot be read"));
    }
    for warning in &validation.warnings {
        output::warn(&warning.message);
    }
}
