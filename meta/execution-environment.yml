---
# What ansible-builder installs beside this collection.
version: 1
dependencies:
  python: meta/ee-requirements.txt
