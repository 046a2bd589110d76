# This is plugins/action/reply.py. The manual is beside this file.
