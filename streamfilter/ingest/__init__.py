"""Files, folders, archives and standard input, turned into records. The format is recognised from the content."""

from streamfilter.ingest.options import ReadOptions
from streamfilter.ingest.reading import read_documents, read_interventions, read_roster
from streamfilter.ingest.report import Problem, Report
from streamfilter.ingest.sources import Upload

__all__ = ["Problem", "ReadOptions", "Report", "Upload", "read_documents", "read_interventions", "read_roster"]
