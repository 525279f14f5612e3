// Ordinary optimized C++: containers, streams, lambdas, virtual calls and exceptions, on two threads.
#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <vector>

namespace shop
{
enum class Size { Small, Large };

struct Pricing {
    virtual ~Pricing() = default;
    virtual double price(const std::string &name, Size size, int count) const = 0;
};

struct ByLength : Pricing {
    double price(const std::string &name, Size size, int count) const override
    {
        if (count % 97 == 0)
            throw std::runtime_error("sold out: " + name);
        return (size == Size::Large ? 2.5 : 1.25) * static_cast<double>(name.size()) * count;
    }
};

static std::string label(int number, char separator)
{
    std::ostringstream text;
    text << "item" << separator << number * 7919 % 1000;
    return text.str();
}

__attribute__((noinline)) static double total(const Pricing &pricing, int items, double discount)
{
    std::map<std::string, double> prices;
    for (int i = 0; i < items; i++)
        try {
            prices[label(i, '-')] += pricing.price(label(i, ' '), i % 2 ? Size::Large : Size::Small, i);
        } catch (const std::runtime_error &) {
            prices.erase(label(i, '-'));
        }
    std::vector<std::pair<std::string, double>> sorted(prices.begin(), prices.end());
    std::sort(sorted.begin(), sorted.end(), [](const auto &a, const auto &b) { return a.second < b.second; });
    return sorted.back().second * discount;
}
} // namespace shop

int main()
{
    std::mutex lock;
    std::condition_variable news;
    double sum = 0;
    std::thread waiter([&] {
        std::unique_lock<std::mutex> held(lock);
        news.wait(held, [&] { return sum < 0; });
    });
    std::unique_ptr<shop::Pricing> pricing = std::make_unique<shop::ByLength>();
    std::function<double(int)> round = [&](int items) { return shop::total(*pricing, items, 0.9); };
    std::puts("ready");
    std::fflush(stdout);
    for (;;) {
        double more = round(500);
        std::lock_guard<std::mutex> held(lock);
        sum += more;
    }
}
