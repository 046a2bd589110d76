---
# AWX's default image with this collection's tarball in it. Run scripts/package, and then:
# ansible-builder build --context build/image --tag NAME
version: 3
images:
  base_image:
    name: quay.io/ansible/awx-ee:latest
dependencies:
  python: meta/ee-requirements.txt
additional_build_files:
  - src: dist/ibkit-infiniband-*.tar.gz
    dest: dist
additional_build_steps:
  append_final:
    - COPY _build/dist /tmp/ibkit
    # A home of its own, so that root leaves nothing in that of the jobs' user.
    - >-
      RUN ANSIBLE_HOME=/tmp/ibkit/home
      ansible-galaxy collection install /tmp/ibkit/*.tar.gz --collections-path /usr/share/ansible/collections
