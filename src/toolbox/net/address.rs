//! Which IP addresses are public. The ranges are those of IANA's special-purpose registries.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

const V4: &[([u8; 4], u32, &str)] = &[
    ([0, 0, 0, 0], 8, "reserved"),
    ([10, 0, 0, 0], 8, "private"),
    ([100, 64, 0, 0], 10, "carrier-NAT"),
    ([127, 0, 0, 0], 8, "loopback"),
    // Azure's host agent: in public space, but it answers only the machine itself.
    ([168, 63, 129, 16], 32, "private"),
    ([169, 254, 0, 0], 16, "link-local"),
    ([172, 16, 0, 0], 12, "private"),
    ([192, 0, 0, 0], 24, "reserved"),
    ([192, 0, 2, 0], 24, "reserved"),
    ([192, 88, 99, 0], 24, "reserved"),
    ([192, 168, 0, 0], 16, "private"),
    ([198, 18, 0, 0], 15, "reserved"),
    ([198, 51, 100, 0], 24, "reserved"),
    ([203, 0, 113, 0], 24, "reserved"),
    ([224, 0, 0, 0], 4, "multicast"),
    ([240, 0, 0, 0], 4, "reserved"),
];

/// The kind of an address that is not public, such as `loopback`; `None` for a public one.
pub(super) fn restriction(address: IpAddr) -> Option<&'static str> {
    match address {
        IpAddr::V4(address) => restriction_v4(address),
        IpAddr::V6(address) => restriction_v6(address),
    }
}

fn restriction_v4(address: Ipv4Addr) -> Option<&'static str> {
    V4.iter()
        .find(|(start, bits, _)| {
            (address.to_bits() ^ u32::from_be_bytes(*start)) >> (32 - bits) == 0
        })
        .map(|(.., kind)| *kind)
}

fn restriction_v6(address: Ipv6Addr) -> Option<&'static str> {
    let embedded =
        |high: u16, low: u16| restriction_v4((u32::from(high) << 16 | u32::from(low)).into());
    match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 1] => Some("loopback"),
        // IPv4-mapped and NAT64 addresses are as public as the address that they carry.
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] => {
            embedded(high, low)
        }
        [0xfc00..=0xfdff | 0xfec0..=0xfeff, ..] => Some("private"),
        [0xfe80..=0xfebf, ..] => Some("link-local"),
        [0xff00..=0xffff, ..] => Some("multicast"),
        // Protocol assignments (Teredo among them) and documentation.
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => Some("reserved"),
        // 6to4, then ISATAP.
        [0x2002, high, low, ..] if embedded(high, low).is_some() => embedded(high, low),
        [0x2000..=0x3fff, _, _, _, 0 | 0x200, 0x5efe, high, low] => embedded(high, low),
        // The only block given out for global unicast.
        [0x2000..=0x3fff, ..] => None,
        _ => Some("reserved"),
    }
}

#[cfg(test)]
mod tests {
    use super::restriction;

    fn assert_all(expected: Option<&str>, addresses: &str) {
        for address in addresses.split_whitespace() {
            assert_eq!(restriction(address.parse().unwrap()), expected, "{address}");
        }
    }

    #[test]
    fn both_ends_of_each_special_range_are_restricted() {
        assert_all(Some("loopback"), "127.0.0.0 127.255.255.255 ::1");
        assert_all(
            Some("private"),
            "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.0.0 192.168.255.255
             168.63.129.16 fc00:: fdff::1 fec0::1",
        );
        assert_all(
            Some("link-local"),
            "169.254.0.0 169.254.255.255 fe80:: febf::1",
        );
        assert_all(Some("carrier-NAT"), "100.64.0.0 100.127.255.255");
        assert_all(Some("multicast"), "224.0.0.0 239.255.255.255 ff02::1");
        assert_all(
            Some("reserved"),
            "0.0.0.0 0.255.255.255 192.0.0.1 192.0.2.255 192.88.99.1 198.18.0.0 198.19.255.255
             198.51.100.7 203.0.113.7 240.0.0.0 255.255.255.255
             :: 100::1 2001:2::1 2001:1ff::1 2001:db8::1 3fff:fff::1 4000::1 5f00::1",
        );
    }

    #[test]
    fn forms_that_embed_ipv4_gain_nothing() {
        assert_all(
            Some("loopback"),
            "::ffff:127.0.0.1 64:ff9b::127.0.0.1 2002:7f00:1:: 2600::5efe:127.0.0.1",
        );
        assert_all(
            Some("private"),
            "::ffff:a00:1 2002:c0a8:101::1 2600::200:5efe:10.0.0.1 2002:808:808::5efe:10.0.0.1",
        );
        assert_all(
            Some("reserved"),
            "::127.0.0.1 ::ffff:0:10.0.0.1 64:ff9b:1::10.0.0.1 2001:0:808:808::80ff:fffe",
        );
    }

    #[test]
    fn the_neighbours_of_each_range_are_public() {
        assert_all(
            None,
            "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0
             169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.0.1.0 192.167.255.255
             192.169.0.0 198.17.255.255 198.20.0.0 223.255.255.255
             2001:200::1 2001:db9::1 2600::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1::",
        );
    }
}
