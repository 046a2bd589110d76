---
namespace: ibkit
name: infiniband
version: 0.2.0
readme: README.md
authors:
  - The ibkit maintainers
description: Takes racked and cabled servers to a working, measured InfiniBand cluster.
license:
  - GPL-3.0-or-later
tags:
  - networking
  - infrastructure
  - linux
  - infiniband
  - hpc
# An install from git leaves these out too, and then builds from what remains.
build_ignore:
  - .*
  - bench
  - build
  - dist
  - execution-environment.yml
  - lab
  - molecule
  - playbooks/collections
  - pyproject.toml
  - scripts
  - tests
