"""BAM, SAM and CRAM to columns, by one path through htslib, and what each pipeline means by its tags."""
