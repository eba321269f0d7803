//! Templates, buttons, lists, products and payments, written out as text.

use waxwing_api::MessageKind;
use waxwing_whatsapp as wa;

use super::attachments::{document, image, video};
use super::content::{WithContext, location, text};
use super::{inner_content, lines};
use crate::Content;

/// The photo, video or document at the top of a card.
macro_rules! header {
    ($card:expr) => {
        ($card.image_message.map(|photo| image(*photo)))
            .or($card.video_message.map(|film| video(*film)))
            .or($card.document_message.map(|file| document(*file)))
    };
}

pub(super) fn read(message: &mut wa::Message) -> Option<WithContext> {
    let structured = message.highly_structured_message.take();
    if let Some(card) = message.template_message.take() {
        return template(*card);
    }
    if let Some(structured) = structured {
        return structured.hydrated_hsm.and_then(|card| template(*card));
    }
    if let Some(card) = message.interactive_message.take() {
        return Some(interactive(*card));
    }
    if let Some(card) = message.buttons_message.take() {
        let header = header!(card).or(card.location_message.map(|place| location(*place)));
        let buttons =
            card.buttons.into_iter().map(|choice| button(choice.button_text?.display_text, None));
        return Some((
            under(
                header,
                [card.text, card.content_text, card.footer_text].into_iter().chain(buttons),
            ),
            card.context_info,
        ));
    }
    if let Some(list) = message.list_message.take() {
        let sections = list.sections.into_iter().flat_map(|section| {
            [section.title]
                .into_iter()
                .chain(section.rows.into_iter().map(|row| button(row.title, row.description)))
        });
        return Some((
            under(
                None,
                [list.title, list.description, list.footer_text].into_iter().chain(sections),
            ),
            list.context_info,
        ));
    }
    commerce(message).or_else(|| reply(message))
}

fn reply(message: &mut wa::Message) -> Option<WithContext> {
    let (choice, context) = if let Some(reply) = message.template_button_reply_message.take() {
        (reply.selected_display_text, reply.context_info)
    } else if let Some(reply) = message.buttons_response_message.take() {
        (reply.selected_display_text, reply.context_info)
    } else if let Some(reply) = message.list_response_message.take() {
        (Some(lines([reply.title, reply.description])), reply.context_info)
    } else {
        let reply = message.interactive_response_message.take()?;
        (reply.body.and_then(|body| body.text), reply.context_info)
    };
    Some((text(choice?), context))
}

fn commerce(message: &mut wa::Message) -> Option<WithContext> {
    let note = |note| inner_content(note).map(|note| note.text);
    if let Some(offer) = message.product_message.take() {
        let product = offer.product.unwrap_or_default();
        let cost = price(product.price_amount1000, product.currency_code);
        return Some((
            under(
                None,
                [product.title, product.description, cost, product.url, offer.body, offer.footer],
            ),
            offer.context_info,
        ));
    }
    if let Some(order) = message.order_message.take() {
        let heading = Some(format!("Order, items: {}", order.item_count()));
        let total = price(order.total_amount1000, order.total_currency_code);
        return Some((
            under(None, [heading, order.order_title, total, order.message]),
            order.context_info,
        ));
    }
    if let Some(request) = message.request_payment_message.take() {
        let amount = price(
            request.amount1000.and_then(|amount| amount.try_into().ok()),
            request.currency_code_iso4217,
        );
        return Some((
            under(None, [Some("Payment request".into()), amount, note(request.note_message)]),
            None,
        ));
    }
    let payment = message.send_payment_message.take()?;
    Some((under(None, [Some("Payment".into()), note(payment.note_message)]), None))
}

fn template(template: wa::TemplateMessage) -> Option<WithContext> {
    let Some(card) = template.hydrated_template.or(template.hydrated_four_row_template) else {
        let (content, context) = interactive(*template.interactive_message_template?);
        return Some((content, template.context_info.or(context)));
    };
    let header = header!(card).or(card.location_message.map(|place| location(*place)));
    let buttons = card.hydrated_buttons.into_iter().map(|choice| {
        (choice.quick_reply_button.and_then(|reply| button(reply.display_text, None)))
            .or_else(|| choice.url_button.and_then(|link| button(link.display_text, link.url)))
            .or_else(|| {
                choice.call_button.and_then(|call| button(call.display_text, call.phone_number))
            })
    });
    let words = [card.hydrated_title_text, card.hydrated_content_text, card.hydrated_footer_text];
    Some((under(header, words.into_iter().chain(buttons)), template.context_info))
}

fn interactive(card: wa::InteractiveMessage) -> WithContext {
    let top = card.header.unwrap_or_default();
    let words = [
        top.title,
        top.subtitle,
        card.body.and_then(|body| body.text),
        card.footer.and_then(|footer| footer.text),
    ];
    let buttons =
        card.native_flow_message.into_iter().flat_map(|flow| flow.buttons).map(|choice| {
            let settings: serde_json::Value =
                serde_json::from_str(choice.button_params_json()).ok()?;
            let first = |names: &[&str]| {
                names.iter().find_map(|name| Some(settings.get(name)?.as_str()?.to_owned()))
            };
            button(
                first(&["display_text", "title", "flow_cta"]),
                first(&["url", "phone_number", "copy_code"]),
            )
        });
    let cards = card
        .carousel_message
        .into_iter()
        .flat_map(|carousel| carousel.cards)
        .map(|card| Some(interactive(card).0.text));
    (under(header!(top), words.into_iter().chain(buttons).chain(cards)), card.context_info)
}

/// `words` as the caption of `header`, or as a text if there is none.
pub(super) fn under(
    header: Option<WithContext>,
    words: impl IntoIterator<Item = Option<String>>,
) -> Content {
    let mut content = header.map_or_else(|| text(""), |(content, _)| content);
    content.text = lines([Some(content.text)].into_iter().chain(words));
    if content.kind == MessageKind::Text && content.text.is_empty() {
        content.kind = MessageKind::Unsupported;
    }
    content
}

fn button(label: Option<String>, target: Option<String>) -> Option<String> {
    Some(match target.filter(|target| !target.is_empty()) {
        Some(target) => format!("[{}] {target}", label?),
        None => format!("[{}]", label?),
    })
}

fn price(thousandths: Option<i64>, currency: Option<String>) -> Option<String> {
    let amount = format!("{:.3}", thousandths? as f64 / 1000.0);
    Some(format!("{} {}", amount.strip_suffix('0').unwrap_or(&amount), currency?))
}
