//! What NVVM has replaced, and by what. Upgrading reads these tables one way, lowering the other.

/// The named metadata whose keys, listed below, have become attributes.
pub(crate) const ANNOTATIONS: &[u8] = b"nvvm.annotations";

/// The keys whose number is the attribute's value. Of two for one attribute, the first is the usual one.
pub(crate) const SCALARS: &[(&str, &str)] = &[
    ("maxclusterrank", "nvvm.maxclusterrank"),
    ("cluster_max_blocks", "nvvm.maxclusterrank"),
    ("minctasm", "nvvm.minctasm"),
    ("maxnreg", "nvvm.maxnreg"),
];

/// The keys that end with one of the [`AXES`], whose numbers the attribute lists between commas.
pub(crate) const PER_AXIS: &[(&str, &str)] =
    &[("maxntid", "nvvm.maxntid"), ("reqntid", "nvvm.reqntid"), ("cluster_dim_", "nvvm.cluster_dim")];

pub(crate) const AXES: [&str; 3] = ["x", "y", "z"];

/// The attribute of the parameters that the key `grid_constant` lists.
pub(crate) const GRID_CONSTANT: &str = "nvvm.grid_constant";

/// Former intrinsics, each with the stem of the one that does the same with the same arguments.
pub(crate) const SUCCESSORS: &[(&str, &str)] = &[
    ("nvvm.bar.sync", "nvvm.barrier.cta.sync.aligned.all"),
    ("nvvm.barrier.n", "nvvm.barrier.cta.sync.aligned.all"),
    ("nvvm.barrier", "nvvm.barrier.cta.sync.aligned.count"),
    ("nvvm.barrier.sync", "nvvm.barrier.cta.sync.all"),
    ("nvvm.barrier.sync.cnt", "nvvm.barrier.cta.sync.count"),
    ("nvvm.ex2.approx.d", "nvvm.ex2.approx"),
    ("nvvm.ex2.approx.f", "nvvm.ex2.approx"),
    ("nvvm.ex2.approx.f16x2", "nvvm.ex2.approx"),
    ("nvvm.ex2.approx.ftz.f", "nvvm.ex2.approx.ftz"),
    ("nvvm.fabs.d", "nvvm.fabs"),
    ("nvvm.fabs.f", "nvvm.fabs"),
    ("nvvm.fabs.ftz.f", "nvvm.fabs.ftz"),
];

/// The former reductions at barrier 0, each with the one that takes the barrier's number.
pub(crate) const BARRIER_REDUCTIONS: &[(&str, &str)] = &[
    ("nvvm.barrier0.and", "nvvm.barrier.cta.red.and.aligned.all"),
    ("nvvm.barrier0.or", "nvvm.barrier.cta.red.or.aligned.all"),
    ("nvvm.barrier0.popc", "nvvm.barrier.cta.red.popc.aligned.all"),
];
