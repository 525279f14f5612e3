// One unit of a large C++ program. The benchmark links many copies, with part000 renamed in each.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unistd.h>
#include <unordered_map>
#include <vector>

inline std::vector<std::function<long(size_t)>> stages;

namespace part000
{
template <int N> struct Record {
    std::string name;
    long weight;
};

template <int N> __attribute__((noinline)) long digest(size_t count)
{
    std::map<std::string, std::shared_ptr<Record<N>>> by_name;
    std::unordered_map<long, std::vector<Record<N>>> by_weight;
    for (size_t i = 0; i < count; i++) {
        auto record = std::make_shared<Record<N>>(Record<N>{std::to_string(i), static_cast<long>(i % 7)});
        by_weight[record->weight].push_back(*by_name.emplace(record->name, record).first->second);
    }
    auto &light = by_weight[0];
    std::sort(light.begin(), light.end(), [](const auto &a, const auto &b) { return a.name < b.name; });
    if constexpr (N > 0)
        return digest<N - 1>(light.size()) + 1;
    return 0;
}

// The stack passes through every tenth unit.
long run(size_t stage)
{
    if (stage + 10 < stages.size())
        return stages[stage + 10](stage + 10) + digest<5>(stage);
    std::puts("ready");
    std::fflush(stdout);
    return pause();
}

static const auto &registered = stages.emplace_back(run);
} // namespace part000

__attribute__((weak)) int main()
{
    return stages[0](0) != 0;
}
