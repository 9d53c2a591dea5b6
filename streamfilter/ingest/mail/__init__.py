"""Email in MIME, mbox and Outlook files, taken apart into its own text and its attachments."""
