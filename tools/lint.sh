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

# batches_of [FILE...]: by default of every one.
batches_of() {
  local file UNITS
  mapfile -t UNITS < <(jq --raw-output '.[].file' "$BUILD/compile_commands.json")
  if (($#)); then realpath "$@"; else source_files '*.cpp'; fi |
    while read -r file; do batch_of "$file"; done | sort --unique
}

# check_batches CHECKER [FLAG...]: those on standard input.
check_batches() {
  xargs -d '\n' --no-run-if-empty -I {} --max-procs "$(nproc)" nice -n 19 \
    "$TOOLS/bin/check-batch" "$BUILD" {} "$@"
}

# check_tidy [FILE...]
check_tidy() {
  # Precompiled headers serve only a compiler that has the same flags. The build gives the warnings.
  local flags=(-std=c++20 -O0 -pthread -D_GLIBCXX_ASSERTIONS -DFMT_SHARED -w) kind
  for kind in library test; do
    clang++-22 "${flags[@]}" -I "$ROOT" -fpch-instantiate-templates -o "$BUILD/tidy-$kind.pch" \
      -x c++-header "$ROOT/cmake/precompiled/$kind.h"
  done
  batches_of "$@" | check_batches clang-tidy-22 "${flags[@]}"
}

TEST_CODE='^/(bench|e2e|fuzz|tools|scheduler/sim)/|_(test|testing)\.dir/'

# check_with_gcc IS_TEST_CODE [FILE...]: the quick build is clang's, but sites build with g++. It also
# gives the one warning that cmake/Options.cmake takes from clang.
check_with_gcc() {
  batches_of "${@:2}" | jq --raw-input --raw-output --arg build "$BUILD" --arg pattern "$TEST_CODE" \
    "select(ltrimstr(\$build) | test(\$pattern) == $1)" |
    check_batches g++ -fsyntax-only -Wdeprecated-declarations
}

check_gcc() { check_with_gcc false "$@"; }

check_gcc_tests() { check_with_gcc true "$@"; }
