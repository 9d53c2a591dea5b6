"""From the pages of a PDF to running text: the text layer or OCR, then the margins, then the words and the title."""
