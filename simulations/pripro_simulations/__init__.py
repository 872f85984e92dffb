"""Runs the three roles on one machine, over populations of real or synthetic people."""
