"""Parquet, Avro, workbooks and whole files. Each imports its library only when it reads."""
