#include "model/hardware.hpp"

#include "util/lists.hpp"

namespace ibdoctor {
namespace {

constexpr Hardware k_unknown_family;
constexpr auto k_families = std::to_array<Hardware>({
    {"mlx5_", "mlx5_core mlx5_core.sf", "mlx5_ib", "mlx5"},
    {"mlx4_", "mlx4_core", "mlx4_ib", "mlx4"},
    {"mthca", "ib_mthca", "ib_mthca", "mthca"},
    {"bnxt_re", "bnxt_en", "bnxt_re", "bnxt_re"},
    {"qedr", "qede", "qedr", "qedr"},
    {"irdma", "ice", "irdma", "irdma"},
    {"ocrdma", "be2net", "ocrdma", "ocrdma"},
    {"hns_", "hns3", "hns_roce_hw_v2", "hns"},
    {"ionic_", "ionic", "ionic_rdma", "ionic"},
    {"erdma_", "erdma", "erdma", "erdma"},
    {"vmw_pvrdma", "vmw_pvrdma", "vmw_pvrdma", "vmw_pvrdma"},
    {"rxe", "", "rdma_rxe", "rxe"},
    {.prefix = "siw", .module = "siw", .provider = "siw", .iwarp = true},
    {.prefix = "cxgb4_", .drivers = "cxgb4", .module = "iw_cxgb4", .provider = "cxgb4", .iwarp = true},
    {.prefix = "cxgb3_", .drivers = "cxgb3", .module = "iw_cxgb3", .provider = "cxgb3", .iwarp = true},
    {.prefix = "i40iw", .drivers = "i40e", .module = "i40iw", .iwarp = true},  // its provider was renamed to irdma
    {"qib", "ib_qib", "ib_qib", "ipathverbs", Path::psm},
    {"ipath", "ib_ipath", "ib_ipath", "ipathverbs", Path::psm},
    {"hfi1_", "hfi1", "hfi1", "hfi1verbs", Path::psm2, "Omni-Path"},
    {"efa_", "efa", "efa", "efa", Path::foreign, "EFA"},
    {"usnic_", "enic", "usnic_verbs", "", Path::foreign, "usNIC"},
    {"mana_", "mana", "mana_ib", "mana", Path::foreign, "MANA"},
});

}  // namespace

const Hardware& hardware_for_driver(std::string_view driver) {
  const auto* family =
      first_where(k_families, [&](const Hardware& one) { return contains(split(one.drivers), driver); });
  return family != nullptr ? *family : k_unknown_family;
}

const Hardware& hardware_of(const Adapter& adapter) {
  if (const Hardware& family = hardware_for_driver(adapter.driver); !family.prefix.empty()) return family;
  // udev's persistent names are "opa..." for Omni-Path and "rdmap..." for EFA.
  if (adapter.name.starts_with("opa")) return hardware_for_driver("hfi1");
  if (adapter.name.starts_with("rdmap")) return hardware_for_driver("efa");
  const auto* family =
      first_where(k_families, [&](const Hardware& one) { return adapter.name.starts_with(one.prefix); });
  return family != nullptr ? *family : k_unknown_family;
}

bool is_iwarp(const Adapter& adapter) {
  return adapter.iwarp || hardware_of(adapter).iwarp;
}

bool is_rdma_module(std::string_view name) {
  const auto starts_name = [&](std::string_view prefix) { return name.starts_with(prefix); };
  return std::ranges::any_of(std::array{"ib_", "rdma", "iw_", "mlx4_", "mlx5_", "nv_peer_mem"}, starts_name) ||
         is_one_of(name, {"nvidia", "nvidia_peermem", "knem", "xpmem"}) ||
         std::ranges::any_of(k_families, [&](const Hardware& family) { return family.module == name; });
}

}  // namespace ibdoctor
