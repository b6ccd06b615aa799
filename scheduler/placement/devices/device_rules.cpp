#include "scheduler/placement/devices/device_rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/placement/devices/slurm_order.h"

namespace berth::placement {
namespace {

constexpr std::string_view kNoneFree = "had too few free devices for the pod's claims";

bool Has(const std::vector<std::size_t>& places, std::size_t place) {
  return std::ranges::count(places, place) > 0;
}

std::vector<std::uint32_t> GpuIndexesOf(const Choice& choice, const Inventory& inventory) {
  std::vector<std::uint32_t> indexes;
  if (!inventory.HasGpus()) return indexes;
  const std::vector<std::size_t>& gpus = inventory.by_gres.find(kGpuGres)->second;
  for (std::uint32_t index = 0; index < gpus.size(); ++index) {
    const auto has_it = [&](const auto& places) { return Has(places, gpus[index]); };
    if (std::ranges::any_of(choice, has_it)) indexes.push_back(index);
  }
  return indexes;
}

}  // namespace

bool PluginChoosesGpus(const Cluster& cluster, const Pod& pod, const Host& host) {
  return std::ranges::any_of(pod.requests, [&](const auto& entry) {
    const auto& [resource, amount] = entry;
    return IsGpu(resource) && amount.milli != 0 && !IsServedByDra(cluster, host, resource);
  });
}

bool DeviceRules::Repeats(const DeviceRules& other) const {
  const auto same_claim = [](const WantedClaim& a, const WantedClaim& b) {
    return a.shared == b.shared && !a.claim->allocation && !b.claim->allocation &&
           a.claim->requests == b.claim->requests && a.claim->constraints == b.claim->constraints;
  };
  return std::ranges::equal(wants_.claims, other.wants_.claims, same_claim) &&
         std::ranges::equal(wants_.extended, other.wants_.extended, {}, &WantedDevices::request,
                            &WantedDevices::request);
}

DeviceRules::Use DeviceRules::UseBy(const ResourceClaim& claim) const {
  // Nobody frees a claim that was never reserved.
  if (claim.reserved_for.empty()) return claim.deleting ? Use::kLeaving : Use::kTaken;
  Use use = Use::kLeaving;
  for (const Consumer& consumer : claim.reserved_for) {
    const Resident* resident = cluster_.FindResident(consumer.uid);
    if (consumer.resource != "pods" || !InScope(cluster_.config, claim.ns)) use = Use::kTaken;
    // A seat speaks for itself.
    if (resident != nullptr && !resident->placeholder) use = Use::kTaken;
  }
  return use;
}

DeviceRules::Use DeviceRules::UseOf(const NodeOffer& offer, std::size_t place,
                                    const Slot& slot) const {
  Use use = Use::kFree;
  const DeviceHolders::Holders* holders =
      cluster_.device_holders.HoldersOf(offer.inventory().devices[place].id);
  if (holders == nullptr) return use;
  for (const ResourceClaim* claim : holders->claims) {
    if (!offer.Replaces(*claim)) use = std::max(use, UseBy(*claim));
  }
  for (const PodUid& uid : holders->seats) {
    if (uid == pod_.uid) continue;
    const Resident& resident = *cluster_.FindResident(uid);
    const Pod& pod = resident.pod();
    const bool is_ending = pod.deletion_deadline || (!resident.bound && !pod.node_name.empty());
    const bool here = resident.placeholder->slurm_node == slot.node.name;
    use = std::max(use, !here ? Use::kTaken : is_ending ? Use::kLeaving : Use::kSeated);
  }
  return use;
}

std::vector<bool> DeviceRules::UsedAtMost(Use worst, const NodeOffer& offer, const Slot& slot,
                                          std::vector<bool> among) const {
  for (std::size_t place = 0; place < among.size(); ++place) {
    among[place] = among[place] && UseOf(offer, place, slot) <= worst;
  }
  return among;
}

// The devices that Slurm chooses among, given the type that it is asked for.
std::vector<std::size_t> DeviceRules::Grantable(const Inventory& inventory,
                                                const std::string& gres) const {
  const std::vector<std::size_t>& all = inventory.by_gres.at(gres);
  if (gres != kGpuGres || request_.gpu_type.empty()) return all;
  std::vector<std::size_t> named;
  std::vector<std::size_t> whole;
  for (const std::size_t place : all) {
    const std::string_view profile = inventory.devices[place].MigProfile();
    if (NamesProfile(cluster_.config, request_.gpu_type, profile)) named.push_back(place);
    if (profile.empty()) whole.push_back(place);
  }
  return !named.empty() ? named : !whole.empty() ? whole : all;
}

// Slurm knows nothing of selectors and constraints, so whatever it picks has to do.
bool DeviceRules::SuitsEveryGrant(NodeOffer& offer, std::vector<bool>& usable,
                                  std::map<std::string, std::size_t> counted) const {
  if (counted.empty()) return offer.Choose(usable).has_value();
  const auto [gres, needed] = *counted.begin();
  counted.erase(gres);
  const std::vector<std::size_t> grantable = Grantable(offer.inventory(), gres);
  // A job that has the node to itself has all of its devices.
  if (request_.sharing == Sharing::kNobody) return SuitsEveryGrant(offer, usable, counted);
  for (const std::size_t place : offer.inventory().by_gres.at(gres)) usable[place] = false;
  const bool alike = offer.AreAlike(grantable);
  std::vector<bool> picked(grantable.size());
  const std::size_t granted =
      gres == kGpuGres ? std::max<std::size_t>(request_.gpus, needed) : needed;
  std::fill_n(picked.begin(), std::min(granted, picked.size()), true);
  do {
    for (std::size_t i = 0; i < grantable.size(); ++i) usable[grantable[i]] = picked[i];
    if (!SuitsEveryGrant(offer, usable, counted)) return false;
  } while (!alike && std::prev_permutation(picked.begin(), picked.end()));
  return true;
}

std::string DeviceRules::FindObjection(const Slot& slot, bool slurm_waits, bool wary) const {
  NodeOffer offer(cluster_, pod_, wants_, slot);
  if (!offer.objection().empty()) return offer.objection();
  const Inventory& inventory = offer.inventory();
  std::vector<bool> usable(inventory.devices.size(), true);
  if (!offer.Choose(usable)) return offer.ExplainShortage();
  if (!SuitsEveryGrant(offer, usable, offer.counted())) {
    const auto unusable = std::ranges::find_if(inventory.devices, [&](const Published& it) {
      return !it.unusable.empty() && offer.counted().contains(it.gres);
    });
    if (unusable != inventory.devices.end()) {
      return fmt::format(
          "had a device with {}, which Slurm knows nothing of and may grant (under "
          "exclusive: none, Berth chooses among the others)",
          unusable->unusable);
    }
    return "had devices of which only some suit the pod's claims, which cannot be told to Slurm "
           "(ask for all of them, for a GPU type, or for exclusive: none)";
  }
  for (std::size_t place = 0; place < usable.size(); ++place) {
    const std::string& gres = inventory.devices[place].gres;
    const Use use = UseOf(offer, place, slot);
    if (wary && use == Use::kTaken && offer.counted().contains(gres)) {
      return "had devices that Slurm counts as free and that a claim holds";
    }
    usable[place] = use <= (slurm_waits || !gres.empty() ? Use::kSeated : Use::kLeaving);
  }
  return offer.Choose(usable) ? "" : std::string(kNoneFree);
}

std::optional<Objection> DeviceRules::Judge(const Slot& slot, bool slurm_waits, bool wary) const {
  if (wants_.empty() || wants_.problem) return std::nullopt;
  std::string why = FindObjection(slot, slurm_waits, wary);
  if (why.empty()) return std::nullopt;
  return Objection{"node(s) {}", *words_.insert(std::move(why)).first};
}

// The devices that the grant leaves to the pod: those that it names, and all that Slurm does not
// count.
Result<std::vector<bool>> DeviceRules::Granted(const NodeOffer& offer,
                                               const std::vector<Gres>& granted) const {
  const Inventory& inventory = offer.inventory();
  std::vector<bool> usable;
  for (const Published& device : inventory.devices) usable.push_back(device.gres.empty());
  std::map<std::string, std::size_t> counts;
  for (const Gres& gres : granted) {
    if (!offer.counted().contains(gres.name) || !inventory.by_gres.contains(gres.name)) continue;
    counts[gres.name] += gres.count;
    const std::vector<std::size_t>& places = inventory.by_gres.at(gres.name);
    if (gres.indexes.empty() && gres.name == kGpuGres) return Fail(std::string(kNoGpuIndexes));
    // Slurm only counts these, so the choice is Berth's.
    if (gres.indexes.empty()) {
      for (const std::size_t place : places) usable[place] = true;
    }
    const auto is_of_type = [&](std::size_t place) {
      return NamesProfile(cluster_.config, gres.type, inventory.devices[place].MigProfile());
    };
    for (const std::uint32_t index : gres.indexes) {
      if (index >= places.size() ||
          is_of_type(places[index]) != std::ranges::any_of(places, is_of_type)) {
        return Fail(
            fmt::format("the Node has no device of type {:?} at Slurm's index {}: give it the "
                        "annotation {}",
                        gres.type, index, names::kGpuOrder));
      }
      usable[places[index]] = true;
    }
  }
  for (const auto& [name, needed] : offer.counted()) {
    if (counts[name] >= needed) continue;
    return Fail(fmt::format("Slurm granted {} of gres/{}, and the pod's claims need {}",
                            counts[name], name, needed));
  }
  return usable;
}

// A claim that has been written is not written anew just because a better device has come free.
std::optional<Choice> DeviceRules::KeepPromise(NodeOffer& offer, std::vector<bool> usable) const {
  for (std::size_t place = 0; place < usable.size(); ++place) {
    const auto* holders = cluster_.device_holders.HoldersOf(offer.inventory().devices[place].id);
    usable[place] = usable[place] && holders != nullptr && holders->seats.contains(pod_.uid);
  }
  return offer.Choose(usable);
}

void DeviceRules::Allocate(const Slot& slot, const std::vector<Gres>& granted, Fit& fit) const {
  const auto conclude = [&](Fit::Verdict verdict, std::string why) {
    fit.verdict = verdict;
    fit.why = std::move(why);
  };
  using enum Fit::Verdict;
  if (wants_.problem) return conclude(kNo, wants_.problem->message);
  NodeOffer offer(cluster_, pod_, wants_, slot);
  if (!offer.objection().empty()) return conclude(kNo, "node(s) " + offer.objection());
  const auto usable = Granted(offer, granted);
  if (!usable) return conclude(kNo, usable.error());
  if (!offer.Choose(*usable)) return conclude(kNo, "node(s) " + offer.ExplainShortage());

  const std::vector<bool> free = UsedAtMost(Use::kFree, offer, slot, *usable);
  std::optional<Choice> choice = offer.Choose(free);
  if (!choice) {
    if (offer.Choose(UsedAtMost(Use::kLeaving, offer, slot, *usable))) {
      return conclude(kWait, "waiting for a device that an earlier pod had to come free");
    }
    return conclude(kNo, fmt::format("node(s) {}", kNoneFree));
  }
  // The same devices, chosen among alone, always go to the same requests.
  if (auto kept = KeepPromise(offer, free)) choice = std::move(kept);
  std::vector<bool> chosen(free.size());
  for (const std::vector<std::size_t>& places : *choice) {
    for (const std::size_t place : places) {
      const Published& device = offer.inventory().devices[place];
      chosen[place] = true;
      // Slurm keeps a GPU for an unknown pod by keeping that pod's job.
      if (device.gres != kGpuGres && cluster_.device_holders.HasUnknownHolder(
                                         device.slice->node.empty() ? "" : slot.node.name)) {
        return conclude(kWait,
                        "waiting for a pod to stop that was deleted while Berth was away, "
                        "and that may have any device");
      }
    }
  }
  fit.devices = offer.PlanFor(offer.Choose(chosen).value_or(*choice));
  fit.devices.gpu_indexes = GpuIndexesOf(*choice, offer.inventory());
}

}  // namespace berth::placement
