"""The public calls that learn. Each builds a plan and has it run."""
