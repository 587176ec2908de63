"""Field plots: places where a quantity was measured."""
