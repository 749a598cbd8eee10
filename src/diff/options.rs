//! How two command lines differ, apart from where their files are.

use std::collections::HashSet;

use bstr::BString;

use super::moves::Moves;
use super::side::{Argument, Side};
use super::{Changes, order, pairing};
use crate::command::Role;
use crate::text::Text;

pub fn compare(a: &Side, b: &Side, moves: &Moves, alone: [HashSet<&[u8]>; 2]) -> Changes<Text> {
    // An input that only one link has is reported among the inputs.
    let [ours, theirs] = [(a, &alone[0]), (b, &alone[1])].map(|(side, alone)| {
        let reported = |argument: &Argument| {
            let place = argument.place.as_ref();
            argument.arg.option().is_empty() && place.is_some_and(|at| alone.contains(&at[..]))
        };
        let arguments = side.arguments.iter();
        Vec::from_iter(arguments.filter(|argument| !reported(argument)))
    });
    let in_b: HashSet<_> = theirs.iter().filter_map(|it| it.place.as_ref()).collect();
    let translate = |place: &BString| match moves.file(place) {
        Some(partner) => partner.into(),
        None if in_b.contains(place) => place.clone(),
        None => moves.path(place),
    };
    let partners = order::align(
        &Vec::from_iter(ours.iter().map(|it| key(it, translate))),
        &Vec::from_iter(theirs.iter().map(|it| key(it, BString::clone))),
    );
    let typed = |argument: &Argument| argument.arg.typed().into();
    let mut changes = Changes::unpaired(&ours, &theirs, &partners, |it| typed(it));
    changes.moved = Vec::from_iter(
        order::moved(&partners)
            .into_iter()
            .map(|at| typed(ours[at])),
    );
    changes
}

/// What must be equal for two arguments to mean the same.
fn key(argument: &Argument, translate: impl Fn(&BString) -> BString) -> [BString; 3] {
    let Argument { arg, place } = argument;
    let value = match (place, arg.role) {
        (Some(place), _) => translate(place),
        (_, Role::Output | Role::SideOutput | Role::OutputFolder | Role::Pdb) => {
            pairing::steady_name(&arg.value).into()
        }
        _ => arg.value.clone(),
    };
    let option = arg.option();
    let option = option.strip_suffix(b"=").unwrap_or(&option);
    [option.into(), value, arg.after.clone()]
}
