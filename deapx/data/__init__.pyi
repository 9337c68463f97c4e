from .catalogue import DATASETS as DATASETS
from .categories import CategoryColumn as CategoryColumn, ColumnWarning as ColumnWarning
from .columns import NumberColumn as NumberColumn
from .copies import copy_groups as copy_groups, count_copies as count_copies
from .datasets import load_dataset as load_dataset
from .encoder import TableEncoder as TableEncoder
from .frames import check_table as check_table
from .identifiers import keep_columns as keep_columns
from .reading.tables import read_frame as read_frame, read_table as read_table
from .scaling import SCALES as SCALES, fit_scaling as fit_scaling
from .two_dimensional import make_2d_problem as make_2d_problem
from .unit_scaling import UnitScaling as UnitScaling
