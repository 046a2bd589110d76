# This is plugins/action/check_hosts.py. The manual is beside this file.
