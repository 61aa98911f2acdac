use dlport::{Error, Export, Offer};

struct NotSend(std::rc::Rc<[u8]>);

impl Export for NotSend {
    fn offer(&mut self) -> Result<Offer<'_>, Error> {
        Ok(dlport::View::from_slice(&self.0, &[1])?.into())
    }
}

struct Borrowed<'a>(&'a [u8]);

impl<'a> Export for Borrowed<'a> {
    fn offer(&mut self) -> Result<Offer<'_>, Error> {
        Ok(dlport::View::from_slice(self.0, &[1])?.into())
    }
}

#[derive(Clone, Copy)]
struct Unvouched(u8);

impl dlport::Element for Unvouched {
    const DTYPE: dlport::DType = dlport::DType::U8;
}

fn main() {}
