"""What every part of a learning kernel stands on: lanes and their memory, chance and schedules."""
