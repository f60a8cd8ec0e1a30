pub(super) const PATH: &str = "/ws";
