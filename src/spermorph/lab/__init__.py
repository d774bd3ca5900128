"""A laboratory's work: samples, their review, the WHO arithmetic, the report, and adapting a model."""
