#!/usr/bin/env bash
# In a copy of the tree, a file dropped into src/tools/ is served and a deleted one is gone, with
# no other edit, and each mistake in a tool file is explained.
source .ci/lib.sh
need_apt curl

# The copy builds into this checkout's target folder, to reuse its dependencies, so its binary
# gets another name.
mkdir "$SCRATCH/tree"
git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents --preserve=timestamps -t "$SCRATCH/tree"
cd "$SCRATCH/tree"
sed -i '/^default-run/d' Cargo.toml
printf '\n[[bin]]\nname = "drop-in"\npath = "src/main.rs"\n' >>Cargo.toml
BINARY=$TARGET/debug/drop-in

build() {
    cargo build --quiet --locked --target-dir "$TARGET" --bin drop-in
}

# write_tool FILE NAME DESCRIPTION: each tool is served only while ONLY is its file, so that one
# build can hold every mistake.
write_tool() {
    cat >"src/tools/$1" <<RUST
use toolrack::prelude::*;

${3:+/// $3}
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    #[garde(length(chars, min = 1))]
    text: String,
}

struct Dropped;
register!(Dropped);

impl Tool for Dropped {
    const NAME: Option<&'static str> = Some("$2");
    type Input = Input;
    type Output = String;

    fn available(_: &State) -> Result<()> {
        if std::env::var("ONLY")? == "$1" { Ok(()) } else { Err(Error::refuse("not now")) }
    }

    async fn call(input: Input, _: &Context) -> Result<String> {
        Ok(input.text.to_uppercase())
    }
}
RUST
}

passed=0
# expect BEHAVIOUR OUTPUT TEXT...: OUTPUT contains each TEXT.
expect() {
    local text
    for text in "${@:3}"; do
        [[ $2 == *"$text"* ]] || fail "$1: '$text' is not in: $2"
    done
    echo "ok: $1"
    passed=$((passed + 1))
}

# refusal COMMAND...: prints the command's output, then "and failed" if it failed by itself.
refusal() {
    local status=0
    MCP_HTTP_PORT=0 "$@" 2>&1 || status=$?
    ((status == 0 || status == 124)) || echo 'and failed'
}

invoke() {
    curl --silent --show-error --noproxy '*' --write-out ' status %{http_code}' --data "$2" "$URL/invoke/$1"
}

build

write_tool shout-it.rs shout 'Shouts.'
write_tool twin.rs greeter 'Takes a name that is in use.'
write_tool spaced.rs 'two words' 'Has an illegal name.'
write_tool silent.rs silent ''
build

ONLY=shout-it.rs start_server "$BINARY"
expect 'a new file is served' "$(invoke shout '{"text":"hi"}')" HI 'status 200'
expect 'its input is validated' "$(invoke shout '{"text":""}')" '"path":"text"' 'status 400'
stop "$PID"

for mistake in 'twin.rs|src/tools/greeter.rs' 'spaced.rs|two words' 'silent.rs|description'; do
    file=${mistake%|*}
    output=$(ONLY=$file refusal timeout 10 "$BINARY")
    expect "$file stops start-up" "$output" "src/tools/$file" "${mistake#*|}" 'and failed'
done

rm src/tools/shout-it.rs
build
ONLY=shout-it.rs start_server "$BINARY"
expect 'a deleted file is gone' "$(invoke shout '{"text":"hi"}')" 'status 404'
expect 'the others stay' "$(invoke greeter '{"name":"Ada"}')" 'Hello, Ada!'

# rebuilt: the targets that a build compiles again.
rebuilt() {
    cargo build --quiet --locked --target-dir "$TARGET" --bin drop-in --message-format json |
        sed -n '/"fresh":false/s/.*"kind":\["\([a-z-]*\)"\].*/\1/p' | xargs printf '[%s]'
}
expect 'with no edit nothing is built' "<$(rebuilt)>" '<[]>'
sed -i 's/Hello,/Welcome,/' src/tools/greeter.rs
expect 'an edit rebuilds only the binary' "<$(rebuilt)>" '<[bin]>'

mkdir -p 'src/tools/shop/old stock' src/tools/greeter
places=('my tool.rs' match.rs main.rs 3d.RS shop/cart.rs 'shop/old stock/self.rs' greeter/beside.rs)
for index in "${!places[@]}"; do
    write_tool "${places[index]}" "tool$index" 'Is in an odd place.'
done
write_tool shop/forgotten.rs forgotten 'Is not registered.'
sed -i '/^register!/d' src/tools/shop/forgotten.rs
echo 'not Rust' >'src/tools/.#lock.rs'
build 2>"$SCRATCH/build.log"
for index in "${!places[@]}"; do
    expect "${places[index]} is served" "$(ONLY=${places[index]} "$BINARY" call "tool$index" text=hi 2>&1)" HI
done
expect 'a missing register! is explained' "$(ONLY=none "$BINARY" list 2>&1)" src/tools/shop/forgotten.rs 'register!(Dropped);'

echo "$passed passed, 0 failed"
