#!/usr/bin/env bash
# What `./dev package` runs: builds the last commit into dist/, in a temporary folder.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

dist=$(realpath -m "${GCTAP_DIST:-dist}")
version=$(dpkg-parsechangelog -l packaging/debian/changelog -S Version)
version=${version%-*}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

build_deb() {
  cp "$work/gctap-$version.tar.gz" "$work/gctap_$version.orig.tar.gz"
  tar -C "$work" -xf "$work/gctap-$version.tar.gz"
  cp -a "$work/gctap-$version/packaging/debian" "$work/gctap-$version/"
  (cd "$work/gctap-$version" && dpkg-buildpackage --no-sign)
  rm -rf "$dist/debian" "$dist"/*.deb
  mkdir "$dist/debian"
  cp "$work"/gctap*_* "$dist/debian/"
  ln "$dist"/debian/gctap{,-plugins,-dev}_*.deb "$dist/"
}

# The build dependencies are Debian's here, which rpm does not know of.
build_rpm() {
  rpmbuild -ba --nodeps --define "_topdir $work/rpm" --define "_sourcedir $work" packaging/rpm/gctap.spec
  rm -f "$dist"/*.rpm
  cp "$work"/rpm/RPMS/*/*.rpm "$work"/rpm/SRPMS/*.rpm "$dist/"
}

build_tree() {
  local package
  for package in "$dist"/gctap{,-plugins}_*.deb; do dpkg-deb --extract "$package" "$work/unpacked"; done
  mv "$work/unpacked/usr" "$work/gctap"
  packaging/bundle/bundle.sh "$work/gctap"
  tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$(git log -1 --format=%ct)" \
    -czf "$dist/gctap-$version-$(uname -m).tar.gz" gctap
}

(($#)) || set -- deb rpm tree
for kind; do
  [[ $(type -t "build_$kind") == function ]] || { echo "usage: ./dev package [deb] [rpm] [tree]" >&2 && exit 2; }
done
git diff --quiet HEAD || echo "Changes that are not committed are left out of the packages" >&2
git archive --prefix="gctap-$version/" -o "$work/gctap-$version.tar.gz" HEAD
mkdir -p "$dist"
for kind; do "build_$kind"; done
ls "$dist"
