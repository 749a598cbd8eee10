//! Fitting the link of an lld or mold archive to another linker.

use bstr::{BString, ByteSlice};

use crate::command::{self, Arg, Kind, Link, Role};

/// `link` was read by its new linker's rules, to which the `-C` and `--chroot` that the `recorded`
/// linker put first may mean nothing.
pub fn to_linker(link: &mut Link, recorded: Kind) {
    let binutils = matches!(link.kind, Kind::Bfd | Kind::Gold);
    let from_mold = recorded == Kind::Mold && (binutils || link.kind == Kind::Lld);
    if !(from_mold || recorded == Kind::Lld && binutils) {
        return;
    }
    let own = command::parse_response(recorded, &link.cwd).args;
    let mut scene: Vec<_> = own
        .into_iter()
        .take_while(|arg| matches!(arg.role, Role::ChangeFolder | Role::Chroot))
        .take(2)
        .filter(|arg| take_first(link, arg))
        .collect();
    let chroot = scene.iter().find(|arg| arg.role == Role::Chroot);
    let root = chroot.map(|arg| arg.value.clone());
    // lld has made its arguments relative, and mold has not.
    if let Some(root) = root.as_ref().filter(|_| from_mold) {
        let absolute = |arg: &&mut Arg| is_read(arg.role) && arg.value.starts_with(b"/");
        for arg in link.args.iter_mut().filter(absolute) {
            arg.value = below(root, &arg.value);
        }
    }
    // GNU ld and gold lack `--chroot`, and have built-in folders that must move into the archive.
    if binutils {
        scene.retain(|arg| arg.role != Role::Chroot);
        if !link.has(Role::Sysroot) {
            let root = root.unwrap_or_else(|| ".".into());
            scene.push(Arg::joined(Role::Sysroot, "--sysroot=", root));
        }
    }
    link.args.splice(..0, scene);
}

/// Removes the words of `arg` if the link starts with them, whatever it took them for.
fn take_first(link: &mut Link, arg: &Arg) -> bool {
    let same = |first: &[Arg]| first.iter().flat_map(Arg::words).eq(arg.words());
    let length = (1..=2).find(|&length| link.args.get(..length).is_some_and(same));
    link.args.drain(..length.unwrap_or(0));
    length.is_some()
}

fn is_read(role: Role) -> bool {
    use Role::*;
    matches!(
        role,
        Input | Script | File | SearchedFile | LibraryFolder | Sysroot
    )
}

/// Where mold packed an absolute path: it resolves `..` by the spelling alone.
fn below(root: &[u8], path: &[u8]) -> BString {
    let mut parts = Vec::new();
    for part in path.split_str("/") {
        match part {
            b"" | b"." => {}
            b".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.insert(0, root);
    bstr::join("/", parts).into()
}
