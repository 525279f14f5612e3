#include "format.h"

#include <errno.h>
#include <strings.h>

/* speedscope comes before json, whose extension its own ends with. */
const struct format formats[FORMAT_COUNT] = {
    [FORMAT_STACKS] = {"stacks", ".stacks", view_stacks, .needs_samples = true},
    [FORMAT_REPORT] = {"report", NULL, view_report, .counters = COUNTERS_SUMMARY},
    [FORMAT_FOLDED] = {"folded", ".folded", view_folded},
    [FORMAT_SPEEDSCOPE] = {"speedscope", ".speedscope.json", view_speedscope, .needs_samples = true},
    [FORMAT_JSON] = {"json", ".json", view_json, .counters = COUNTERS_THREADS},
    [FORMAT_HTML] = {"html", ".html", view_html, .needs_samples = true, .counters = COUNTERS_THREADS},
    [FORMAT_SVG] = {"svg", ".svg", view_svg},
    [FORMAT_PPROF] = {"pprof", ".pb.gz", view_pprof, .is_binary = true},
    [FORMAT_PERF_SCRIPT] = {"perf-script", NULL, view_perf_script, .needs_samples = true},
    [FORMAT_RECORDING] = {"recording", ".hstack", NULL, .is_binary = true, .counters = COUNTERS_THREADS},
};

struct error *format_by_name(const char *name, const struct format **format)
{
    for (*format = formats; *format < formats + FORMAT_COUNT; ++*format)
        if (strcasecmp(name, (*format)->name) == 0)
            return NULL;
    return error_new(EINVAL, "unknown format (use stacks, report, folded, json, html, svg, pprof, "
                             "speedscope, perf-script or recording)");
}

static bool has_extension(const char *path, const char *extension)
{
    return extension && strlen(path) >= strlen(extension) &&
           strcasecmp(path + strlen(path) - strlen(extension), extension) == 0;
}

const struct format *format_by_extension(const char *path)
{
    for (const struct format *format = formats; format < formats + FORMAT_COUNT; format++)
        if (has_extension(path, format->extension))
            return format;
    return has_extension(path, ".htm")     ? &formats[FORMAT_HTML]
           : has_extension(path, ".pprof") ? &formats[FORMAT_PPROF]
                                           : NULL;
}
