"""Makes random programs that are free of races and run-time errors, and that end.

Variables come in pools. The `u` pool stays uniform across a whole group, since it is assigned only
where all lanes are together, and only from its own kind. That tells us where barriers and wave
operations may go. Each lane has its own slots of `out`, `alt`, LDS and private memory.
"""

import random

SLOTS = 8
INTEGER = ["add", "sub", "mul", "min", "max", "shl", "lshr", "ashr", "and", "or", "xor", "add"]
TESTS = ["eq", "ne", "lt", "le", "gt", "ge", "ult", "ule", "ugt", "uge"]
FLOAT = ["fadd", "fsub", "fmul", "fmin", "fmax", "fdiv"]
INTEGERS = [0, 1, 2, 3, 4, 7, 8, -1, -16, -17, 31, 33, 64, 65, 100, 641, 0x7FFFFFFF, 0x80000000]
FLOATS = ["0.0", "-0.0", "1.0", "0.5", "-4.0", "0.1", "3", "1e-39", "1e30", "-2.75"]

# Helpers that any program may call: one with LDS, a private array and barriers, and a target test.
LIBRARY = """
lds relay: f32[130]
func pass_along(x: i32, f: f32) -> i32 {
  pair = alloca f32[2]
  me = local_id
  size = group_size
  store relay[me], f
  barrier
  next = add me, 1
  next = urem next, size
  theirs = load relay[next]
  barrier
  store pair[0], theirs
  store pair[1], 2.5
  side = and x, 1
  chosen = load pair[side]
  x = ftoi chosen
  ret x
}
func fast_dot(a: i32, b: i32) -> i32 {
  a = dot4 a, b, a
  ret a
}
func dot(a: i32, b: i32) -> i32 {
  fast = has_dot
  br fast, native, plain
native:
  a = call fast_dot(a, b)
  br plain
plain:
  ret a
}"""


class Body:
    """Writes the blocks of one function."""

    def __init__(self, rng, size, funcs, is_kernel):
        self.rng, self.size, self.funcs, self.is_kernel = rng, size, funcs, is_kernel
        self.lines, self.count, self.counters = [], 0, []
        self.ints = [f"x{k}" for k in range(rng.choice([2, 3, 4, 6, 14] if is_kernel else [2]))]
        self.uniforms = [f"u{k}" for k in range(rng.choice([2, 3, 3, 12] if is_kernel else [1]))]
        self.floats, self.bools = ["f0", "f1"], ["b0", "b1", "b2"]
        self.budget = rng.choice([6, 12, 20, 32] if is_kernel else [3, 6])

    def emit(self, *lines):
        self.lines += [line if line.endswith(":") else f"  {line}" for line in lines]

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def let(self, text):
        name = self.fresh("t")
        self.emit(f"{name} = {text}")
        return name

    def pick(self, *choices):
        return self.rng.choice(choices)

    def integer(self, uniform=False):
        if self.rng.random() < 0.25:
            return self.rng.choice(INTEGERS)
        return self.rng.choice(self.uniforms if uniform else self.ints * 2 + self.uniforms)

    def real(self):
        return self.pick(*self.floats, *self.floats, self.rng.choice(FLOATS), "scale")

    def below(self, limit, uniform=False):
        """A value from 0 up to a power of two."""
        return self.let(f"and {self.integer(uniform)}, {limit - 1}")

    def condition(self, uniform=False):
        kind = self.rng.random()
        if self.counters and self.rng.random() < 0.4:  # true in some iterations only
            bound = self.rng.randint(1, 3) if uniform else self.below(4)
            return self.let(
                f"{self.pick('eq', 'lt', 'gt')} {self.rng.choice(self.counters)}, {bound}"
            )
        if uniform and kind > 0.9:  # uniform in fact, though no analysis can tell
            return self.let(
                f"lt {self.let('lane_id')}, {self.let(f'shl {self.below(2, True)}, 6')}"
            )
        if uniform and kind < 0.15:
            return self.let(f"flt scale, {self.rng.choice(FLOATS)}")
        if uniform and kind < 0.3:
            return "flag"
        if not uniform and kind < 0.3:
            return self.rng.choice(self.bools)
        if not uniform and kind < 0.4:
            return self.let(f"f{self.rng.choice(TESTS[:6])} {self.real()}, {self.real()}")
        if kind < 0.7:
            return self.let(f"{self.pick('eq', 'ne')} {self.below(self.pick(2, 4), uniform)}, 0")
        return self.let(
            f"{self.rng.choice(TESTS)} {self.integer(uniform)}, {self.integer(uniform)}"
        )

    def expression(self, uniform):
        kind, a, b = self.rng.random(), self.integer(uniform), self.integer(uniform)
        if kind < 0.06:
            divisor = self.pick(self.rng.choice(INTEGERS[1:]), None) or self.let(f"or {b}, 1")
            return f"{self.pick('sdiv', 'srem', 'udiv', 'urem')} {a}, {divisor}"
        if kind < 0.08:
            return f"call dot({a}, {b})"
        if kind < 0.16:
            return f"select {self.condition(uniform)}, {a}, {b}"
        if kind < 0.26:
            index = self.let(f"add {self.below(16, uniform)}, {self.rng.randrange(4)}")
            return f"load table[{index}]"
        if kind < 0.34:
            return self.pick(f"{a}", f"{a}", f"not {a}")
        return f"{self.rng.choice(INTEGER)} {a}, {b}"

    def assign(self, together):
        x, f, b = self.rng.choice(self.ints), self.rng.choice(self.floats), self.pick(*self.bools)
        kind = self.rng.randrange(12)
        if kind < 4:
            self.emit(f"{x} = {self.expression(uniform=kind == 0)}")
        elif kind == 4 and together:
            self.emit(f"{self.rng.choice(self.uniforms)} = {self.expression(uniform=True)}")
        elif kind == 5:
            one = f"{self.pick('fneg', 'fabs', 'fsqrt')} {self.real()}"
            two = f"{self.rng.choice(FLOAT)} {self.real()}, {self.real()}"
            three = f"fma {self.real()}, {self.real()}, {self.real()}"
            choice = f"select {b}, {self.pick('scale', f)}, {self.real()}"
            self.emit(f"{f} = {self.pick(one, two, two, three, choice, f'itof {self.integer()}')}")
            self.emit(*[f"{x} = ftoi {self.real()}"] * (self.rng.random() < 0.3))
        elif kind in (6, 7):
            c, d = self.condition(self.pick(True, False)), self.pick(*self.bools, "true", "false")
            logic = f"{self.pick('and', 'or', 'xor')} {c}, {d}"
            self.emit(f"{b} = {self.pick(c, d, logic, f'not {c}', f'select {b}, {c}, {d}')}")
        elif kind == 8 and self.funcs:
            pointer = self.pick("p", "mine", "private") if self.is_kernel else "p"
            arguments = f"table, {pointer}, {self.integer()}, {self.integer()}, {b}, scale"
            self.emit(f"{x} = call {self.rng.choice(self.funcs)}({arguments})")
        else:
            self.memory(x)

    def memory(self, x):
        pointer = self.pick("p", "p", "mine", "private") if self.is_kernel else "p"
        index = self.pick(self.rng.randrange(4), self.rng.randrange(4), None)
        index = self.below(4) if index is None else index
        kind = self.rng.randrange(8 if self.is_kernel else 5)
        if kind < 2:
            self.emit(f"store {pointer}[{index}], {self.integer()}")
        elif kind < 4:
            self.emit(f"{x} = load {pointer}[{index}]")
        elif kind == 4:  # a pointer that strays and comes back
            away = self.let(f"addr {pointer}[{(far := self.pick(-5, 9, 0x7FFFFFF0))}]")
            self.emit(f"{x} = load {away}[{self.let(f'sub {index}, {far}')}]")
        elif kind == 5:
            start = self.let(f"addr {self.pick('own_out', 'own_alt')}[{self.below(4)}]")
            self.emit(
                f"p = {self.pick(start, f'select {self.rng.choice(self.bools)}, p, {start}')}"
            )
        else:
            cell, op = self.rng.choice(list(enumerate(["add", "min", "max"])))
            shared = f"atomic_{op} tally[{cell}], {self.integer()}"
            own = f"{x} = atomic_{op} {self.pick('p', 'mine')}[{index}], {self.integer()}"
            self.emit(self.pick(shared, own))

    def cooperate(self):
        """Something that all lanes must reach together."""
        x, kind = self.rng.choice(self.ints), self.rng.randrange(7)
        if self.rng.random() < 0.15:
            self.emit(f"{x} = call pass_along({self.integer()}, {self.real()})")
        elif kind == 0:
            self.emit(f"{x} = readfirstlane {self.integer()}")
        elif kind == 1:
            self.emit(f"{self.rng.choice(self.bools)} = any {self.condition()}")
        elif kind == 2:
            lane = self.let(f"urem {self.integer()}, {self.size % 64 or 64}")
            self.emit(
                self.pick(f"{x} = shuffle {self.integer()}, {lane}", f"f0 = shuffle f1, {lane}")
            )
        elif kind in (3, 4):
            self.emit(f"sendmsg {self.pick(7, 7, -1, self.integer())}")
        elif kind == 5:
            other = self.let(f"urem {self.integer()}, {self.size}")
            self.emit(f"store ring[me], {self.integer()}", "barrier")
            self.emit(f"{x} = load ring[{other}]", "barrier")
        else:  # a uniform load of what one lane has stored
            write, done = self.fresh("write"), self.fresh("written")
            self.emit(f"br {self.let('eq me, 0')}, {write}, {done}", f"{write}:")
            self.emit(f"store board[g], {self.integer()}", f"br {done}", f"{done}:", "barrier")
            self.emit(f"{self.rng.choice(self.uniforms)} = load board[g]", "barrier")

    def region(self, depth, together, exits):
        """`exits` are labels that lanes may jump to. `together` forbids divergent jumps."""
        for _ in range(self.rng.randint(1, 3) if depth else 99):
            self.budget -= 1
            kind = self.rng.randrange(12) if self.budget > 0 and depth < 4 else 0
            if kind in (4, 5):
                self.branch(depth + 1, together, exits)
            elif kind in (6, 7):
                self.loop(depth + 1, together, exits)
            elif kind == 8:
                self.pick(self.tangle, self.tangle, self.guarded)(depth + 1, together, exits)
            elif kind in (9, 10) and exits:
                stay, uniform = self.fresh("stay"), together or self.rng.random() < 0.4
                sides = self.rng.sample([self.rng.choice(exits), stay], 2)
                self.emit(f"br {self.condition(uniform)}, {', '.join(sides)}", f"{stay}:")
            elif kind >= 9 and together and self.is_kernel:
                self.cooperate()
            else:
                self.assign(together)
            if self.budget <= 0:
                break

    def branch(self, depth, together, exits):
        uniform, (yes, no, join) = self.rng.random() < 0.4, map(self.fresh, ("yes", "no", "join"))
        exits = exits if uniform or not together else []
        sides = self.pick([yes, no], [yes, join], [join, no])
        self.emit(f"br {self.condition(uniform)}, {', '.join(sides)}")
        for side in (side for side in sides if side != join):
            self.emit(f"{side}:")
            self.region(depth, together and uniform, [*exits, join])
            self.emit(f"br {join}")
        self.emit(f"{join}:")

    def loop(self, depth, together, exits):
        k, test, body, step, done = map(self.fresh, ("k", "test", "body", "step", "done"))
        uniform = self.rng.random() < 0.6
        stays_together = together and uniform and self.rng.random() < 0.5
        exits = exits if stays_together or not together else []
        trips = self.pick(self.rng.randint(1, 4), None) or self.below(4, uniform)
        at_top = self.rng.random() < 0.5
        self.emit(f"{k} = 0", f"br {test if at_top else body}", f"{body}:")
        self.emit(f"{k} = add {k}, 1")
        x = self.rng.choice(self.ints)
        self.emit(self.pick(f"{x} = {k}", f"{x} = add {x}, {k}", f"b0 = eq {k}, 2"))
        self.counters.append(k)
        self.region(depth, stays_together, [*exits, step, done, done])
        self.counters.pop()
        self.emit(f"br {step}", f"{step}:", f"br {test}", f"{test}:")
        self.emit(f"br {self.let(f'lt {k}, {trips}')}, {body}, {done}", f"{done}:")

    def tangle(self, depth, together, exits):
        """Blocks with random edges, often irreducible. Jumping backward burns fuel."""
        fuel, labels = self.fresh("fuel"), [self.fresh("n") for _ in range(self.rng.randint(3, 6))]
        exits, agreed = [] if together else exits, together and self.rng.random() < 0.3
        agreed = agreed and self.is_kernel
        self.emit(f"{fuel} = {self.rng.randint(2, 5)}")
        first, second = self.rng.choices(labels[:-1], k=2)
        self.emit(f"br {self.condition(agreed or self.rng.random() < 0.4)}, {first}, {second}")
        for position, label in enumerate(labels[:-1]):
            self.emit(f"{label}:")
            if agreed:  # in such a loop, "together" also means by the same path
                self.assign(together=True)
                self.emit(self.pick("barrier", f"sendmsg {self.integer()}"))
            else:
                self.region(depth + 1, False, exits)
            anywhere, ahead = self.rng.choice(labels), self.rng.choice(labels[position + 1 :])
            condition = self.condition(agreed or self.rng.random() < 0.4)
            if labels.index(anywhere) <= position:
                self.emit(f"{fuel} = sub {fuel}, 1")
                condition = self.let(f"and {condition}, {self.let(f'gt {fuel}, 0')}")
            self.emit(f"br {condition}, {anywhere}, {ahead}")
        self.emit(f"{labels[-1]}:")

    def guarded(self, depth, together, exits):
        """Values that are undef in some lanes, and are used only by the others."""
        c = self.let(self.condition(self.rng.random() < 0.2))
        v, w, z, define, other, middle, use, done = map(
            self.fresh, ["v", "w", "z", "set", "no", "mid", "use", "end"]
        )
        self.emit(f"br {c}, {define}, {other}", f"{define}:", f"{v} = {self.expression(True)}")
        self.emit(f"{w} = fadd scale, 1.5", f"{z} = {self.condition(True)}", f"br {middle}")
        self.emit(f"{other}:")
        self.region(depth, False, [])
        self.emit(f"br {middle}", f"{middle}:")
        value = self.let(f"select {z}, {v}, {self.let(f'ftoi {w}')}")
        self.emit(f"br {c}, {use}, {done}", f"{use}:", f"{self.rng.choice(self.ints)} = {value}")
        self.emit(f"br {done}", f"{done}:")


def func(rng, name, size, funcs):
    body = Body(rng, size, funcs, is_kernel=False)
    body.emit("u0 = 5", "flag = flt scale, 1.0", "f0 = scale", "f1 = itof x0")
    body.emit("b1 = not b0", "b2 = lt x0, x1")
    body.region(0, False, ["early"])
    body.emit("ret x0", "early:", "ret x1")
    header = f"func {name}(table: i32*, p: i32*, x0: i32, x1: i32, b0: bool, scale: f32) -> i32 {{"
    return [header, *body.lines, "}"]


def generate(seed):
    """The text of a program, the same for the same seed."""
    rng = random.Random(f"tinygcn {seed}")
    size, groups = rng.choice([5, 8, 8, 16, 24, 64, 67, 130]), rng.choice([1, 1, 2])
    lines = [
        f"# Generated from seed {seed}.",
        f"lds ring: i32[{size}]",
        f"lds slots: i32[{4 * size}]",
    ]
    lines, funcs = [*lines, LIBRARY], []
    for name in ["f", "g"][: rng.choice([0, 0, 1, 2])]:
        lines += func(rng, name, size, list(funcs))
        funcs.append(name)
    body = Body(rng, size, funcs, is_kernel=True)
    body.emit("me = local_id", "i = global_id", "g = group_id", "lane = lane_id")
    body.emit("private = alloca i32[4]", f"first = mul i, {SLOTS}", "own_out = addr out[first]")
    body.emit("own_alt = addr alt[first]", "p = own_out", "at = mul me, 4", "mine = addr slots[at]")
    uses_memory = rng.random() < 0.6
    for k in range(4) if uses_memory else ():
        body.emit(f"store private[{k}], {rng.choice(['i', 'n', k])}", f"store mine[{k}], lane")
    body.emit(*[] if uses_memory else ["private = own_alt", "mine = own_alt"])
    for k, name in enumerate(body.uniforms):
        body.emit(f"{name} = {rng.choice(['add', 'xor', 'mul'])} {rng.choice('ng')}, {k + 2}")
    for k, name in enumerate(body.ints):
        body.emit(
            f"{name} = {rng.choice(['load noise[i]', f'add i, {k}', f'mul lane, {k + 3}', k])}"
        )
    body.emit(
        "f0 = itof x0", "f1 = scale", "flag = lt n, 4", "b0 = lt x0, 9", "b1 = flag", "b2 = false"
    )
    body.budget, last_part = body.budget * 2 // 3, body.budget // 3
    body.region(0, True, [])
    body.budget = last_part
    body.region(0, False, ["finish", "quit"])
    body.emit("br finish", "quit:", "ret", "finish:", "sum = 0")
    for name in body.ints + body.uniforms + [body.let(f"select {b}, 3, 4") for b in body.bools]:
        body.emit("sum = mul sum, 31", f"sum = add sum, {name}")
    body.emit("store own_out[7], sum", "f0 = fadd f0, f1", "store reals[i], f0", "ret")
    buffers = dict.fromkeys(("out", "alt"), f"range {size * groups * SLOTS}")
    buffers |= {"noise": f"random {size * groups}, -50, 200", "table": "random 20, -9, 70"}
    buffers |= {"tally": "[0, 50, 50]", "board": f"zeros {groups}"}
    parameters = "".join(f"{name}: i32*, " for name in buffers) + "reals: f32*, n: i32, scale: f32"
    lines += [f"kernel fuzz({parameters}) group {size} {{", *body.lines, "}"]
    lines += [f"launch fuzz groups {groups} {{", *(f"  {k} = {v}" for k, v in buffers.items())]
    lines += [f"  reals = zeros {size * groups}", f"  n = {rng.randrange(9)}"]
    return "\n".join([*lines, f"  scale = {rng.choice(FLOATS)}", "}", ""])
