"""The access registers of switches and adapters, which ibsim lacks. Layouts follow mstflint's register files."""

from lab.fabric.registers.state import Registers, Request

__all__ = ["Registers", "Request"]
