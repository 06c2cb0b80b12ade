use std::hint::black_box;

struct Mixer(u64);

trait Work {
    fn work(&mut self);
}

impl Mixer {
    #[inline(always)]
    fn inner(&mut self) {
        for i in 0..150_000_000 {
            self.0 = black_box(self.0 ^ i).rotate_left(7);
        }
    }
}

impl Work for Mixer {
    #[inline(never)]
    fn work(&mut self) {
        self.inner();
    }
}

fn main() {
    let mut mixer = Mixer(1);
    mixer.work();
    black_box(mixer.0);
}
