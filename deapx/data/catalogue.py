"""The public data sets: where each comes from, who made it, and what to beware of."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType

_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"


@dataclass(frozen=True, kw_only=True)
class Entry:
    """What a user should know of a data set."""

    summary: str
    credit: str
    caveats: str


@dataclass(frozen=True, kw_only=True)
class Download(Entry):
    """A data set that is fetched from its host.

    `features` names, with spaces between, the columns that come just before the label. `labels`
    renames the file's classes.
    """

    url: str
    sha256: str
    features: str
    labels: Mapping[str, int] = field(default_factory=dict)


DOWNLOADS = {
    "bio": Download(
        summary=(
            "QSAR biodegradation: 1,055 chemicals, 41 molecular descriptors; class RB is readily "
            "biodegradable."
        ),
        credit=(
            "K. Mansouri, T. Ringsted, D. Ballabio, R. Todeschini and V. Consonni (2013), UCI, "
            "doi:10.24432/C5H60M. CC BY 4.0."
        ),
        caveats=(
            "Rows come in blocks by class. The descriptors' names are made into identifiers: 'no' "
            "is nO, the number of oxygen atoms."
        ),
        url=f"{_UCI}/00254/biodeg.csv",
        sha256="c66ac1a23aba11fb166fd5054fea14ac97b8e4f7e4940ae679dc863d1cc4b3c9",
        features=(
            "spmax_l j_dz_e nhm f01_n_n f04_c_n nssssc ncb c_percent ncp no f03_c_n sdssc "
            "hywi_b_m loc sm6_l f03_c_o me mi nn_n narno2 ncrx3 spposa_b_p ncir b01_c_br b03_c_cl "
            "n_073 spmax_a psi_i_1d b04_c_br sdo ti2_l ncrt c_026 f02_c_n nhdon spmax_b_m psi_i_a "
            "nn sm6_b_m narcoor nx"
        ),
    ),
    "bt": Download(
        summary=(
            "Blood Transfusion Service Center: 748 donors, 4 features; class 1 donated in March "
            "2007."
        ),
        credit="I-Cheng Yeh (2008), UCI, doi:10.24432/C5GS39. CC BY 4.0.",
        caveats=(
            "monetary_cc is exactly 250 times frequency_times. 215 rows repeat another, and can "
            "land on both sides of a split."
        ),
        url=f"{_UCI}/blood-transfusion/transfusion.data",
        sha256="96c8e1091b9c037bcaf25a19b24b49d07771cd88689ffd273e056e9e8845ffe7",
        features="recency_months frequency_times monetary_cc time_months",
    ),
    "bupa": Download(
        summary="Liver Disorders: 345 rows, 6 features; classes 1 and 2.",
        credit=(
            "BUPA Medical Research Ltd, donated by R. S. Forsyth (1990), UCI, "
            "doi:10.24432/C54G67. CC BY 4.0."
        ),
        caveats=(
            "The label is not a diagnosis: it is a train/test selector that has long been "
            "mistaken for one (McDermott and Forsyth 2016). It is kept for comparison with "
            "published results. The intended target is drinks, cut in two."
        ),
        url=f"{_UCI}/liver-disorders/bupa.data",
        sha256="a166a3e7a6f4dc41aaaedc59a107e57d8adcaeb8821f0873d756982f1ea74c92",
        features="mcv alkphos sgpt sgot gammagt drinks",
    ),
    "car": Download(
        summary=(
            "Insurance Company Benchmark (COIL 2000), training file: 5,822 customers, 85 "
            "features; class 1 holds a caravan policy."
        ),
        credit=(
            "P. van der Putten and M. van Someren (2000), (c) Sentient Machine Research, UCI, "
            "doi:10.24432/C5630S. Listed as CC BY 4.0, but the owner's notice allows "
            "non-commercial research and education only."
        ),
        caveats=(
            "Only 6% of rows are class 1. mostype and moshoofd are categories coded as integers. "
            "602 rows repeat another."
        ),
        url=f"{_UCI}/tic-mld/ticdata2000.txt",
        sha256="5d5bdca1be0b9a6c012b93a8c8104761201bd70f7e08764fa67f2cfb26243723",
        features=(
            "mostype maanthui mgemomv mgemleef moshoofd mgodrk mgodpr mgodov mgodge mrelge mrelsa "
            "mrelov mfalleen mfgekind mfwekind moplhoog moplmidd mopllaag mberhoog mberzelf "
            "mberboer mbermidd mberarbg mberarbo mska mskb1 mskb2 mskc mskd mhhuur mhkoop maut1 "
            "maut2 maut0 mzfonds mzpart minkm30 mink3045 mink4575 mink7512 mink123m minkgem "
            "mkoopkla pwapart pwabedr pwaland ppersaut pbesaut pmotsco pvraaut paanhang ptractor "
            "pwerkt pbrom pleven ppersong pgezong pwaoreg pbrand pzeilpl pplezier pfiets pinboed "
            "pbystand awapart awabedr awaland apersaut abesaut amotsco avraaut aaanhang atractor "
            "awerkt abrom aleven apersong agezong awaoreg abrand azeilpl aplezier afiets ainboed "
            "abystand"
        ),
    ),
    "gc": Download(
        summary=(
            "Statlog German Credit, numeric version: 1,000 applicants, 24 features; class 2 is "
            "bad credit."
        ),
        credit=(
            "H. Hofmann (1994), made numeric by Strathclyde University, UCI, doi:10.24432/C5NC77. "
            "CC BY 4.0."
        ),
        caveats=(
            "UCI does not name these columns. The names come from matching them to german.data "
            "and follow its code table, which has known errors (Groemping 2019). UCI sets a 5:1 "
            "cost on calling a bad customer good."
        ),
        url=f"{_UCI}/statlog/german/german.data-numeric",
        sha256="2752b044394958ab6dd193a0b56ca0f0b3a2d8bc7cb8c008e35a5e84bbec02f8",
        features=(
            "checking_status duration_months credit_history credit_amount_hundreds savings "
            "employment_since personal_status_sex residence_since property age "
            "other_installment_plans existing_credits people_liable telephone foreign_worker "
            "purpose_new_car purpose_used_car other_debtors_none other_debtors_co_applicant "
            "housing_rent housing_own job_unemployed job_unskilled job_skilled"
        ),
    ),
    "hs": Download(
        summary="Haberman's Survival: 306 patients, 3 features; class 2 died within five years.",
        credit=(
            "S. J. Haberman (1976), donated by Tjen-Sien Lim, UCI, doi:10.24432/C5XK51. CC BY 4.0."
        ),
        caveats="Rows are sorted by age, and 17 repeat another.",
        url=f"{_UCI}/haberman/haberman.data",
        sha256="b4b7a32586a5668f9f4d6dc8be9d1bc8cd4822523affb1f6b5bfc350681ef3e2",
        features="age operation_year positive_nodes",
    ),
    "ion": Download(
        summary="Ionosphere: 351 radar returns, 34 features; class b is a bad return.",
        credit=(
            "V. Sigillito, S. Wing, L. Hutton and K. Baker (1989), UCI, doi:10.24432/C5W01B. CC "
            "BY 4.0."
        ),
        caveats=(
            "pulse_01_im is always 0. That the real part of each pair comes first is an "
            "assumption, made in the names only."
        ),
        url=f"{_UCI}/ionosphere/ionosphere.data",
        sha256="46d52186b84e20be52918adb93e8fb9926b34795ff7504c24350ae0616a04bbd",
        features=" ".join(f"pulse_{n:02}_re pulse_{n:02}_im" for n in range(1, 18)),
    ),
    "pima": Download(
        summary="Pima Indians Diabetes: 768 patients, 8 features; class 1 tested positive.",
        credit=(
            "National Institute of Diabetes and Digestive and Kidney Diseases, donated by V. "
            "Sigillito; Smith et al. (1988); OpenML data set 37. Its licence is unverified: UCI "
            "withdrew it over permissions."
        ),
        caveats=(
            "Zeros in glucose, blood_pressure, skin_thickness, insulin and bmi stand for missing "
            "values (376 rows). They are left as zeros."
        ),
        url="https://openml.org/data/v1/download/37/diabetes.arff",
        sha256="4eddd5b2b64679e8888348e306520a393d6a28e1ddc9643cfb76fc5d912d6d40",
        features="pregnancies glucose blood_pressure skin_thickness insulin bmi pedigree age",
        labels={"tested_negative": 0, "tested_positive": 1},
    ),
    "wbc": Download(
        summary=(
            "Breast Cancer Wisconsin (Original): 699 samples, 9 features; class 4 is malignant."
        ),
        credit=(
            "Dr William H. Wolberg, University of Wisconsin Hospitals, Madison, donated by O. "
            "Mangasarian, UCI, doi:10.24432/C5HP4Z. The donors ask for this acknowledgement in "
            "publications. CC BY 4.0."
        ),
        caveats=(
            "bare_nuclei has 16 missing values. The sample id is dropped. 236 rows repeat "
            "another, and can land on both sides of a split."
        ),
        url=f"{_UCI}/breast-cancer-wisconsin/breast-cancer-wisconsin.data",
        sha256="402c585309c399237740f635ef9919dc512cca12cbeb20de5e563a4593f22b64",
        features=(
            "clump_thickness cell_size_uniformity cell_shape_uniformity marginal_adhesion "
            "epithelial_cell_size bare_nuclei bland_chromatin normal_nucleoli mitoses"
        ),
    ),
}

# Each of these is read by scikit-learn's `load_<name>`.
BUNDLED = {
    "breast_cancer": Entry(
        summary=(
            "Breast Cancer Wisconsin (Diagnostic): 569 samples, 30 features; class 0 is malignant "
            "and 1 benign."
        ),
        credit=(
            "W. H. Wolberg, W. N. Street and O. L. Mangasarian (1995), UCI; ships with "
            "scikit-learn."
        ),
        caveats="The larger label is the healthy class. This is a different set from wbc.",
    ),
    "iris": Entry(
        summary=(
            "Iris: 150 flowers, 4 features; classes 0 (setosa), 1 (versicolor) and 2 (virginica)."
        ),
        credit="R. A. Fisher (1936); ships with scikit-learn.",
        caveats="Rows are sorted by class.",
    ),
    "wine": Entry(
        summary="Wine recognition: 178 wines, 13 features; classes 0 to 2 are cultivars.",
        credit="M. Forina et al., donated by S. Aeberhard, UCI; ships with scikit-learn.",
        caveats="Rows are sorted by class.",
    ),
    "digits": Entry(
        summary=(
            "Optical recognition of handwritten digits: 1,797 images of 8 x 8 pixels; classes 0 "
            "to 9."
        ),
        credit="E. Alpaydin and C. Kaynak (1998), UCI; ships with scikit-learn.",
        caveats="This is UCI's test file only. Some pixels are always 0.",
    ),
}

DATASETS: Mapping[str, str] = MappingProxyType(
    {
        name: f"{entry.summary}\nCredit: {entry.credit}\nCaveats: {entry.caveats}"
        for name, entry in {**DOWNLOADS, **BUNDLED}.items()
    }
)
"""Each name that `load_dataset` takes, with its description, credit and caveats."""
