// D's names are demangled, through the long ones of its ranges, and have no parameter list.
//
// Build dwarf: gdc -g $SRC -o $OUT
// Build symbols: gdc $SRC -o $OUT
// Stack: app.engine.spin < ... < std.algorithm.iteration.sum!(* < app.engine.Engine!(int).Engine.run < D_main
// Never: _D*
module app.engine;

import std.algorithm, std.range, std.stdio;

__gshared bool forever = true;

int spin(int value)
{
    while (forever) {}
    return value;
}

struct Engine(T)
{
    T run(T count) { return iota(count).map!(each => spin(each)).sum; }
}

void main()
{
    writeln("ready");
    stdout.flush();
    Engine!int().run(3);
}
