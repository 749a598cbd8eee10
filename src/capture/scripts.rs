//! `replay.sh` and `replay.cmd`, for a receiver without linkrepro.

use bstr::{BString, ByteSlice};

use crate::archive::Manifest;
use crate::archive::manifest::{REPLAY_CMD, REPLAY_SH};
use crate::command::Kind;
use crate::paths::Style;

/// Their effect is in `response.txt` already, or is not wanted.
const VARIABLES: &str =
    "LINK _LINK_ LIB link_repro LLD_REPRODUCE MOLD_REPRO LD_RUN_PATH LDEMULATION GNUTARGET";

const SHELL: &str = r#"#!/bin/sh
# Runs the link again. LINKER names another linker, and any arguments are added to the link's.
linker=${LINKER:-}
for name in @NAMES@; do
  [ -n "$linker" ] || linker=$(command -v "$name")
done
if [ -z "$linker" ]; then
  echo "replay.sh: no @PROGRAM@ is installed; set LINKER to one" >&2
  exit 2
fi
case $linker in /*) ;; */*) linker=$PWD/$linker ;; esac
script=$(readlink -f -- "$0" 2>/dev/null) || script=$0
CDPATH='' cd -- "$(dirname -- "$script")" || exit 2
unset @VARIABLES@
@EXPORTS@case ${linker##*/} in lld | lld-[0-9]* | rust-lld) exec "$linker" -flavor @FLAVOR@ @response.txt "$@" ;; esac
exec "$linker" @response.txt "$@"
"#;

const BATCH: &str = r#"@echo off
rem Runs the link again. LINKER names another linker, and any arguments are added to the link's.
setlocal
if not defined LINKER set LINKER=@PROGRAM@
if exist "%LINKER%" for %%f in ("%LINKER%") do set "LINKER=%%~ff"
set flavor=
for %%f in ("%LINKER%") do for %%n in (lld rust-lld) do if /i "%%~nf"=="%%n" set flavor=-flavor @FLAVOR@
pushd "%~dp0"
if not exist response.txt exit /b 2
for %%v in (@VARIABLES@) do set %%v=
"%LINKER%" %flavor% @response.txt %*
set status=%errorlevel%
popd
exit /b %status%
"#;

/// Each script's name and text.
pub fn for_manifest(manifest: &Manifest) -> Vec<(&'static str, Vec<u8>)> {
    let kind = manifest.linker.kind;
    let mut scripts = vec![(REPLAY_SH, shell(manifest))];
    if kind.is_coff() {
        let text = BATCH
            .replace("@PROGRAM@", kind.program())
            .replace(
                "@FLAVOR@",
                if kind == Kind::LldMingw {
                    "gnu"
                } else {
                    "link"
                },
            )
            .replace("@VARIABLES@", VARIABLES);
        scripts.push((REPLAY_CMD, text.replace('\n', "\r\n").into()));
    }
    scripts
}

fn shell(manifest: &Manifest) -> Vec<u8> {
    let (kind, flavor) = match manifest.linker.kind {
        Kind::MsvcLink | Kind::LldLink => (Kind::LldLink, "link"),
        kind => (kind, "gnu"),
    };
    let program = kind.program();
    let names = match kind {
        _ if kind.is_lld() => {
            format!("{program} $(ls -r /usr/lib/llvm-*/bin/{program} 2>/dev/null)")
        }
        // A cross linker's name says its target.
        _ => format!("{} {program}", plain_name(manifest).unwrap_or(program)),
    };
    let mut exports = BString::default();
    for (name, value) in manifest
        .plugin
        .iter()
        .flat_map(|plugin| &plugin.environment)
    {
        let assignment = [name.as_bytes(), b"=", value].concat();
        exports.extend([b"export '", &assignment.replace("'", r"'\''")[..], b"'\n"].concat());
    }
    let text = SHELL
        .replace("@NAMES@", &names)
        .replace("@PROGRAM@", program);
    let text = text
        .replace("@VARIABLES@", VARIABLES)
        .replace("@FLAVOR@", flavor);
    text.as_bytes().replacen("@EXPORTS@", exports, 1)
}

/// The original program's file name, if a shell would take it as it is.
fn plain_name(manifest: &Manifest) -> Option<&str> {
    let name = Style { windows: true }.split(manifest.command.first()?).1;
    let plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
    name.to_str()
        .ok()
        .filter(|name| name.as_bytes().iter().all(plain))
}
