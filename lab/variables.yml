---
# What the inventories in examples/ need changed to run in the lab.
# Their URLs are outside, and each lab host serves the same files to itself.
infiniband_mirror: http://127.0.0.1:8080/repo
infiniband_download_mirror: http://127.0.0.1:8080/downloads
hca_fw_image_url: http://127.0.0.1:8080/firmware/fw-ConnectX6-20_31_1014.bin.zip
# A container has no RDMA memory, cannot raise its memory lock limit, and carries no IPoIB traffic.
infiniband_skip_host_checks: [memory_registration, memory_lock, peer]
