# SPDX-License-Identifier: MIT
# shellcheck shell=sh
#
# Debian's archive as the source of another platform's libraries. The caller sets $work, under which
# all of apt's state is kept, so the system's own lists and architectures do not change.

: "${work:?}"

# Runs apt-get for the architecture $1 as if no package were installed.
private_apt () {
  architecture=$1
  shift
  apt-get --quiet=2 \
    -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
    -o Dir::State="$work/apt" -o Dir::State::status="$work/apt/status" -o Dir::Cache="$work/apt" \
    -o Dir::Etc::SourceList="$work/apt/sources.list" -o Dir::Etc::SourceParts=- \
    -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none "$@"
}

# Fetches the lists of type $2, deb or deb-src, from the system's mirror of its Debian release.
update_private_apt () {
  mkdir -p "$work/apt/lists/partial" "$work/apt/archives/partial"
  : >"$work/apt/status"
  # apt expands the fields.
  # shellcheck disable=SC2016,SC1091
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' |
    grep " $(. /etc/os-release && echo "$VERSION_CODENAME") main$" | sort -u |
    sed "s|^|$2 |" >"$work/apt/sources.list"
  private_apt "$1" update
  touch "$work/apt/updated"
}

# Installs on the system those of the packages that it lacks.
install_missing () {
  for package; do
    shift
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || set -- "$@" "$package"
  done
  [ $# != 0 ] || return 0

  sudo=
  [ "$(id -u)" = 0 ] || sudo=sudo
  $sudo apt-get update --quiet
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends --no-remove "$@"
}
