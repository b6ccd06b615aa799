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
  source_files '*.cpp' '*.h' | xargs -d '\n' clang-format-14 --dry-run --Werror
}

check_shell() {
  {
    source_files '*.sh'
    # shellcheck disable=SC2016 # awk expands it
    source_files | xargs -d '\n' awk '/^#!.*(ba|\/)sh$/ { print FILENAME } { nextfile }'
  } | sort --unique | xargs -d '\n' shellcheck
}

# check_tidy [FILE...]: by default every one.
check_tidy() {
  if (($#)); then realpath "$@"; else source_files '*.cpp'; fi |
    xargs -d '\n' --max-args 1 --max-procs "$(nproc)" \
      nice -n 19 "$PARTS/bin/cached-tidy" "$ROOT" "$BUILD" "${XDG_CACHE_HOME:-$HOME/.cache}/berth-tidy"
}

start_lint() {
  in_background check clang-format check_format
  in_background check shellcheck check_shell
  in_background check clang-tidy check_tidy "$@"
}
