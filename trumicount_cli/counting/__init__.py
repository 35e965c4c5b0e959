"""Files to counts: joins the readers in `formats` to the steps in `umis`."""
