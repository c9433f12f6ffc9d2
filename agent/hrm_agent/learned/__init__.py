"""The learned reader: three int8 CNNs for a swallow, and blended models for a study."""
