use proptest::prelude::*;

use super::*;
use crate::profile::{ErrorKind, MAX_DEPTH};

fn decoded(bytes: &[u8]) -> Result<(Vec<ProbeNode>, Vec<Record>)> {
    let (mut nodes, mut records) = (Vec::new(), Vec::new());
    decode::nodes(bytes, false, |_, address| address, &mut nodes, &mut records)?;
    Ok((nodes, records))
}

fn word(value: u64) -> [u8; 8] {
    value.to_le_bytes()
}

/// A tree that starts at symbol 9, with an inlinee that lies before its caller's last probe.
fn split_function() -> Vec<u8> {
    let sentinel = [&[0, 0x20][..], &word(9)].concat();
    let root = [&word(1)[..], &[2, 1], &sentinel, &[4, 0xc2, 0x90, 0x01, 7]].concat();
    [&root[..], &[5], &word(2), &[1, 0], &[1, 0x80, 0x70]].concat()
}

#[test]
fn offsets_chain_through_inlinees_from_the_sentinel() {
    let probe = |index, discriminator, kind, at| Probe {
        index,
        discriminator,
        kind,
        address: Some(at),
    };
    let (nodes, records) = decoded(&split_function()).unwrap();
    assert_eq!(nodes[0].probes, [probe(4, 7, ProbeKind::DirectCall, 0x90)]);
    assert_eq!(nodes[1].probes, [probe(1, 0, ProbeKind::Block, 0x80)]);
    assert_eq!((nodes[1].guid, nodes[1].inlined_at), (2, Some((0, 5))));
    assert_eq!(
        records,
        [Record {
            nodes: 0..2,
            symbol: Some(9)
        }]
    );
}

#[test]
fn every_truncation_is_an_error() {
    let bytes = split_function();
    for size in 1..bytes.len() {
        assert_eq!(
            decoded(&bytes[..size]).unwrap_err().kind(),
            ErrorKind::Truncated
        );
    }
}

#[test]
fn nesting_is_limited() {
    let nested = |depth: usize| {
        let open = [&word(1)[..], &[0, 1, 1]].concat().repeat(depth - 1);
        decoded(&[&open[..], &word(1), &[0, 0]].concat())
    };
    assert_eq!(nested(MAX_DEPTH).unwrap().0.len(), MAX_DEPTH);
    assert_eq!(nested(MAX_DEPTH + 1).unwrap_err().kind(), ErrorKind::Limit);
}

proptest! {
    #![proptest_config(crate::tools::seeded(2000))]

    #[test]
    fn any_bytes_give_an_error_or_trees_in_order(
        bytes in prop::collection::vec(prop_oneof![4 => 0u8..3, 1 => 0x80u8..0x83, 1 => any::<u8>()], 0..80),
    ) {
        fuzz(&bytes);
    }
}
