---
# NVIDIA's names for three variables of the role infiniband, which by itself takes no notice of them.
infiniband_firmware_images: "{{ [hca_fw_image_url] if hca_fw_image_url | default('', true) else [] }}"
infiniband_firmware_psid: "{{ hca_psid | default([], true) }}"
infiniband_ofed_bundle: "{{ (false | ibkit.infiniband.nvidia_bundles).ofed }}"
