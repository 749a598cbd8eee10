# shellcheck shell=bash
# What a Windows test may call, beside `obj` and `put`.
# $W is also $D on drive D:, where Windows programs start, $Z on drive Z: and $UNC on a share.
export D="D:\\${W##*/}" Z="Z:${W//\//\\}" UNC="\\\\server\\share\\${W##*/}"

# win ARG...: linkrepro.exe.
win() { wine "$LINKREPRO_EXE" "$@"; }

# batch LINE...: run lines in cmd, with linkrepro.exe on PATH. The status is the last program's.
batch() {
  printf '%s\r\n' '@echo off' "$@" >lines.cmd
  WINEPATH="$WINEPATH;Z:${LINKREPRO_EXE%/*}" wine cmd /c lines.cmd
}

# library FILE SOURCE: a library of one object, which is not left behind.
library() {
  obj "$1.obj" "$2"
  llvm-lib "$1.obj" "/out:$1"
  rm "$1.obj"
}

# replays ARCHIVE: on both systems.
replays() {
  win replay "$1"
  linkrepro replay "$1"
}
