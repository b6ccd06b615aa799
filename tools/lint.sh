# shellcheck shell=bash
# Format and static checks of every file that git knows or would add.

# source_files [PATTERN...]
source_files() {
  local file
  git -C "$ROOT" ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
    [[ ! -f $ROOT/$file ]] || echo "$ROOT/$file"
  done
}

check_format() {
  source_files '*.cpp' '*.h' | xargs -d '\n' clang-format-22 --dry-run --Werror
}

check_shell() {
  {
    source_files '*.sh'
    # shellcheck disable=SC2016 # awk expands it
    source_files | xargs -d '\n' awk '/^#!.*(ba|\/)sh$/ { print FILENAME } { nextfile }'
  } | sort --unique | xargs -d '\n' shellcheck
}

check_python() {
  local command
  fetch_ruff
  for command in check "format --check"; do
    # shellcheck disable=SC2086 # a command and its option
    source_files '*.py' | xargs -d '\n' "$CACHE/bin/ruff" $command --no-cache --line-length 100 || return
  done
}

# batch_of FILE: which of the compiler's UNITS holds it: a batch of files or the file itself.
batch_of() {
  grep --line-regexp --fixed-strings -- "$1" < <(printf '%s\n' "${UNITS[@]}") ||
    grep --files-with-matches --fixed-strings -- "#include \"$1\"" "${UNITS[@]}" ||
    die "$1 is not part of the build; name a .cpp file that a CMakeLists.txt compiles"
}

# check_tidy [FILE...]: by default every one.
check_tidy() {
  local file UNITS
  # Precompiled headers serve only a compiler that has the same flags.
  local flags=(-std=c++20 -O0 -pthread -D_GLIBCXX_ASSERTIONS -DFMT_SHARED) kind
  for kind in library test; do
    clang++-22 "${flags[@]}" -w -I "$ROOT" -fpch-instantiate-templates -o "$BUILD/tidy-$kind.pch" \
      -x c++-header "$ROOT/cmake/precompiled/$kind.h"
  done
  mapfile -t UNITS < <(jq --raw-output '.[].file' "$BUILD/compile_commands.json")
  if (($#)); then realpath "$@"; else source_files '*.cpp'; fi |
    while read -r file; do batch_of "$file"; done | sort --unique |
    xargs -d '\n' --no-run-if-empty -I {} --max-procs "$(nproc)" nice -n 19 \
      "$TOOLS/bin/cached-tidy" "$ROOT" "$BUILD" "${XDG_CACHE_HOME:-$HOME/.cache}/berth-tidy" {} \
      "${flags[@]}"
}
