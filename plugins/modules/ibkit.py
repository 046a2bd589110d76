# Compiled from modules/ibkit.cpp, and run by plugins/action/binary.py. The manual is beside this file.
