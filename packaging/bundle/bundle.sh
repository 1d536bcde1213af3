#!/usr/bin/env bash
# bundle.sh PREFIX makes an installed gctap self-contained, by adding this machine's loader and libraries.
set -euo pipefail
prefix=${1:?usage: bundle.sh PREFIX}
private=$prefix/libexec
notices=$prefix/share/doc/gctap/bundled

# Probes are left out: they use the libc of the program that they are in.
needed=$(find "$prefix" -name '*.so' -not -path '*/gctap/probes/*' -exec ldd "$prefix/bin/gctap" {} +)
if grep 'not found' <<<"$needed" >&2; then exit 1; fi

mkdir -p "$private/lib" "$notices"
awk '$2 == "=>" { print $3 }' <<<"$needed" | sort -u | while read -r library; do
  cp "$library" "$private/lib/"
  # Most of their licences ask that the notice go with each copy.
  owner=$(dpkg-query --search "*/$(basename "$(realpath "$library")")" | sed -n '1s/:.*//p')
  cp "/usr/share/doc/$owner/copyright" "$notices/$owner.copyright"
  dpkg-query --show -f '${Package}: ${source:Package} ${source:Version}\n' "$owner"
done | sort -u >"$notices/sources"

# The loader is what the kernel runs. So it has gctap's name, for ps, and lies as deep as bin/, for /proc/self/exe.
cp "$(awk '/^\t\// { print $1; exit }' <<<"$needed")" "$private/gctap"
mv "$prefix/bin/gctap" "$private/program"
"${CC:-cc}" -O2 -s -static-pie "$(dirname "$0")/launcher.c" -o "$prefix/bin/gctap"
