"""Studies as tables and as FHIR."""
