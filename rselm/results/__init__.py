"""What the commands return. The JSON report is these records, field for field.

Their text is made in report/. A figure that is undefined is None. In every matrix, rows are the
map and columns the reference. Model files of earlier releases lack any field that is added later,
so a new field needs a default.
"""

from rselm.base.bands import Band as Band
from rselm.results.batch import *
from rselm.results.inputs import *
from rselm.results.maps import *
from rselm.results.parts import *
from rselm.results.regression import *
from rselm.results.result import *
