//! `replay.sh` and `replay.cmd`, for a receiver without linkrepro.

use bstr::{BString, ByteSlice};

use crate::archive::Manifest;
use crate::archive::manifest::{PRIVATE, Plugin, PluginKind, REPLAY_CMD, REPLAY_SH};
use crate::command::{Kind, single_quoted};
use crate::paths::leaf;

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
response=response.txt
@PLUGIN@case ${linker##*/} in lld | lld-[0-9]* | rust-lld) exec "$linker" -flavor @FLAVOR@ "@$response" "$@" ;; esac
exec "$linker" "@$response" "$@"
"#;

/// These two set `plugin`, which starts as the original's path, to this machine's.
const FIND_GCC_PLUGIN: &str = r#"for gcc in "$COLLECT_GCC" "${COLLECT_GCC##*/}" gcc; do
  plugin=$("$gcc" -print-file-name=liblto_plugin.so 2>/dev/null)
  wrapper=$("$gcc" -print-prog-name=lto-wrapper 2>/dev/null)
  [ -f "$plugin" ] && [ -f "$wrapper" ] && break
done
if [ ! -f "$plugin" ] || [ ! -f "$wrapper" ]; then
  echo "replay.sh: the link needs GCC's LTO plugin; install the version of gcc that compiled its objects" >&2
  exit 2
fi
export COLLECT_GCC="$gcc"
"#;
const FIND_LLVM_PLUGIN: &str = r#"wrapper=
version=${plugin##*/llvm-}
for place in "/usr/lib/llvm-${version%%/*}/lib" $(ls -dr /usr/lib/llvm-*/lib 2>/dev/null) /usr/local/lib /usr/lib64 /usr/lib; do
  [ -f "$plugin" ] || plugin=$place/LLVMgold.so
done
if [ ! -f "$plugin" ] && ! "$linker" --version 2>&1 | grep -qi lld; then
  echo "replay.sh: the link needs LLVM's LLVMgold.so; install it (on Debian, llvm-N-linker-tools), or set LINKER=ld.lld" >&2
  exit 2
fi
"#;
/// `response.txt` has an option on each line.
const USE_PLUGIN: &str = r#"response=@PRIVATE@/replay.txt
mkdir -p @PRIVATE@ || exit 2
while IFS= read -r line; do
  case ${line#\"} in
    -plugin-opt*/lto-wrapper* | --plugin-opt*/lto-wrapper*) line="\"-plugin-opt=$wrapper\"" ;;
    -plugin-opt*-fresolution=* | --plugin-opt*-fresolution=*) line=-plugin-opt=-fresolution=@PRIVATE@/lto.res ;;
    -plugin[\ =]*@NAME@* | --plugin[\ =]*@NAME@*) line="-plugin \"$plugin\"" ;;
  esac
  printf '%s\n' "$line"
done <response.txt >"$response" || exit 2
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
            .replace("@FLAVOR@", flavor(kind))
            .replace("@VARIABLES@", VARIABLES);
        scripts.push((REPLAY_CMD, text.replace('\n', "\r\n").into()));
    }
    scripts
}

/// What makes a plain `lld` this linker.
fn flavor(kind: Kind) -> &'static str {
    match kind {
        Kind::LldLink | Kind::MsvcLink => "link",
        _ => "gnu",
    }
}

fn shell(manifest: &Manifest) -> Vec<u8> {
    let kind = match manifest.linker.kind {
        Kind::MsvcLink => Kind::LldLink,
        kind => kind,
    };
    let program = kind.program();
    let names = match kind {
        _ if kind.is_lld() => {
            format!("{program} $(ls -r /usr/lib/llvm-*/bin/{program} 2>/dev/null)")
        }
        // A cross linker's name says its target.
        _ => format!("{} {program}", plain_name(manifest).unwrap_or(program)),
    };
    let plugin = manifest.plugin.as_ref().map(plugin_steps);
    let text = SHELL
        .replace("@NAMES@", &names)
        .replace("@PROGRAM@", program);
    let text = text
        .replace("@VARIABLES@", VARIABLES)
        .replace("@FLAVOR@", flavor(kind));
    text.as_bytes()
        .replacen("@PLUGIN@", plugin.unwrap_or_default(), 1)
}

/// The lines that put the receiver's own LTO plugin in the link.
fn plugin_steps(plugin: &Plugin) -> BString {
    let mut steps = BString::default();
    for (name, value) in &plugin.environment {
        let assignment = single_quoted(&[name.as_bytes(), b"=", value].concat());
        steps.extend([b"export ", &assignment[..], b"\n"].concat());
    }
    steps.extend([b"plugin=", &single_quoted(&plugin.original)[..], b"\n"].concat());
    let find = match plugin.kind {
        PluginKind::Gcc => FIND_GCC_PLUGIN,
        PluginKind::Llvm => FIND_LLVM_PLUGIN,
    };
    steps.extend(find.bytes());
    steps.extend(
        USE_PLUGIN
            .replace("@PRIVATE@", PRIVATE)
            .replace("@NAME@", plugin.kind.mark())
            .bytes(),
    );
    steps
}

/// The original program's file name, if a shell would take it as it is.
fn plain_name(manifest: &Manifest) -> Option<&str> {
    let name = leaf(manifest.command.first()?);
    let plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
    name.to_str()
        .ok()
        .filter(|name| name.as_bytes().iter().all(plain))
}
